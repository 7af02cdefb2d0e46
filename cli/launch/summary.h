/* The few lines on stderr with which a launch ends. */
#ifndef CLI_LAUNCH_SUMMARY_H
#define CLI_LAUNCH_SUMMARY_H

#include "common/base/json.h"

/* Sums up that launch's stored reports from `since_ms` on. False if there are none. */
bool summary_print(const char *launch_id, int64_t since_ms);

/* Says why a game under the layer may have no reports. `app` is NULL if the layer chose it. */
void summary_explain_none(const cJSON *status, const char *app, bool gl, bool skipped);

#endif
