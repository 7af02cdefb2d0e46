/* Says why a launch with the layer has no frames. */
#ifndef CLI_LAUNCH_NO_FRAMES_H
#define CLI_LAUNCH_NO_FRAMES_H

#include "cli/launch/observer.h"
#include "cli/launch/summary.h"
#include "common/base/json.h"

struct empty_launch {
    char **command;
    const char *app; /* NULL if the layer chose the name */
    bool opengl;
    bool zink;
    bool skipped;
    enum summary_result summary;
    const struct observer *observer;
    const cJSON *status; /* the daemon's */
};

void no_frames_explain(const struct empty_launch *launch);

#endif
