/* What `hiccup status` prints for people. */
#ifndef CLI_STATUS_TEXT_H
#define CLI_STATUS_TEXT_H

#include "common/base/json.h"

/* `private_daemons` is an array of further statuses. diagnose() must have seen them all. */
void status_print(const cJSON *status, const cJSON *private_daemons);

#endif
