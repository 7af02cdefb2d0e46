/* Counts a side from its file, or from the store. */
#ifndef CLI_COMPARE_LOCAL_H
#define CLI_COMPARE_LOCAL_H

#include "cli/compare/tally.h"

/* `state_dir` may be NULL. Returns the exit status, having printed the cause of a failure. */
int local_count(const struct question *question, const char *state_dir, struct side *side);

#endif
