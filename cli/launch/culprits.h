/* The lines of a launch's summary that name the code behind its hiccups. */
#ifndef CLI_LAUNCH_CULPRITS_H
#define CLI_LAUNCH_CULPRITS_H

#include "common/stutters/hiccup_set.h"

/* Prints the worst stutters on stderr, if any has a stack. It waits only briefly for symbols. */
void summary_print_culprits(const struct hiccup_set *hiccups);

#endif
