/* Confines the sampler, which parses files and stacks that the game controls. */
#ifndef DAEMON_SAMPLER_SANDBOX_H
#define DAEMON_SAMPLER_SANDBOX_H

/*
 * From here on the process can read files and use perf. It cannot write a file, make a socket or a
 * process, signal or trace anything, or take more than 64 MiB. Returns 0 or -errno.
 */
int sandbox_confine(void);

#endif
