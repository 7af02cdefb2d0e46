/* Real stalls for the calling thread. Each takes about `ns`. */
#ifndef TESTS_SUPPORT_STALLS_H
#define TESTS_SUPPORT_STALLS_H

#include <stdint.h>

void stall_spinning(uint64_t ns);
void stall_sleeping(uint64_t ns);

/* Waits for a mutex that another thread holds while it works. */
void stall_on_mutex(uint64_t ns);

/* Works on one core together with a crowd of other processes. */
void stall_in_crowd(uint64_t ns);

/* Writes a file in the build folder and syncs it, over and over. */
void stall_on_disk(uint64_t ns);

#endif
