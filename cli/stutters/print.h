/* Stutters for people to read, on stdout. */
#ifndef CLI_STUTTERS_PRINT_H
#define CLI_STUTTERS_PRINT_H

#include "common/stutters/stutters.h"

/* Lists the first stutters, up to a limit, and returns how many. */
size_t stutters_print_list(const struct stutters *stutters);

void stutter_print_whole(const struct stutter *stutter);

#endif
