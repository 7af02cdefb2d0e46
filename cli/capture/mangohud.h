/* A MangoHud log states neither its unit nor whether its rows are frames. This infers both. */
#ifndef CLI_CAPTURE_MANGOHUD_H
#define CLI_CAPTURE_MANGOHUD_H

#include "cli/capture/parser.h"

/* All zero to start. Each pair is for frametime in ms, and in µs. */
struct mangohud {
    uint64_t votes[2];
    uint64_t steps_matched[2];
    uint64_t steps;
    double steps_ns, frametimes;
    double last_elapsed_ns, last_frametime;
    bool has_last;
};

void mangohud_observe(struct mangohud *log, double fps, double frametime, double elapsed_ns);

/* Sets the capture's unit, or fails. */
bool mangohud_conclude(const struct mangohud *log, struct parser *parser);

#endif
