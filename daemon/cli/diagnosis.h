/* Why nothing arrives, from what `hiccup status` has gathered. */
#ifndef DAEMON_CLI_DIAGNOSIS_H
#define DAEMON_CLI_DIAGNOSIS_H

#include "daemon/base/json.h"

/* Adds "diagnosis", a word for scripts, and "explanation", which also says what to do. */
void diagnose(cJSON *status);

#endif
