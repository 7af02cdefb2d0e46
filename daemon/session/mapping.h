/* Mapping a game's memory so that nothing it does later can fault the daemon. */
#ifndef DAEMON_SESSION_MAPPING_H
#define DAEMON_SESSION_MAPPING_H

#include <stddef.h>

struct mapping {
    void *memory;
    size_t size;
};

/* Maps `size` bytes. Returns NULL, or what the game did wrong, to log after "it ". */
const char *mapping_open(struct mapping *mapping, int fd, size_t size);
void mapping_close(struct mapping *mapping);

#endif
