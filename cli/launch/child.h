/* Preparing a forked child that is not the game. */
#ifndef CLI_LAUNCH_CHILD_H
#define CLI_LAUNCH_CHILD_H

#include <stddef.h>

#define CHILD_MAX_DESCRIPTORS 8

/* Makes `fds[i]` descriptor i, without close-on-exec, and closes every other descriptor. */
void child_keep_descriptors(const int *fds, size_t count);

#endif
