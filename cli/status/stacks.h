/* Whether this machine allows stacks, and what to do if it does not. */
#ifndef CLI_STATUS_STACKS_H
#define CLI_STATUS_STACKS_H

#include "common/base/json.h"

/* Adds "stacks" if no daemon is running, and to "stacks" the array "advice" of sentences. */
void stacks_advise(cJSON *status);

void stacks_print(const cJSON *status);

#endif
