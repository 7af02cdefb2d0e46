/* Which process started which, according to /proc. */
#ifndef COMMON_BASE_ANCESTRY_H
#define COMMON_BASE_ANCESTRY_H

#include <stdbool.h>
#include <sys/types.h>

/* A search for an ancestor gives up after this many generations. */
#define MAX_ANCESTORS 64

/* 0 if the process has no parent, or cannot be seen. */
pid_t process_parent(pid_t pid);

bool process_descends_from(pid_t pid, pid_t ancestor);

#endif
