/* Why nothing arrives, from what `hiccup status` has gathered. */
#ifndef CLI_STATUS_DIAGNOSIS_H
#define CLI_STATUS_DIAGNOSIS_H

#include "common/base/json.h"

/* Adds "diagnosis", a word for scripts, and "explanation", which also says what to do. */
void diagnose(cJSON *status);

#endif
