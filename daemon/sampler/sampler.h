/*
 * The process that takes one game's stacks. Reading another process's memory and files can block,
 * and the game controls what is parsed, so the daemon does none of it. It runs its own executable
 * under the name SAMPLER_NAME, and sends the requests of messages.h.
 */
#ifndef DAEMON_SAMPLER_SAMPLER_H
#define DAEMON_SAMPLER_SAMPLER_H

#include "daemon/sampler/messages.h"

/* Serves requests until the daemon hangs up. Returns the exit status. */
int sampler_main(int argc, char **argv);

#endif
