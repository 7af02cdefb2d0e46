/* An alert as the JSON that is stored, listed and posted. See docs/server-alerts.md. */
#ifndef SERVER_ALERTS_ALERT_H
#define SERVER_ALERTS_ALERT_H

#include "server/alerts/reading.h"

extern const char *const alert_kind_names[ALERT_KINDS];

/* Its id depends only on the game, the kind and the subject, so every server gives the same. */
cJSON *alert_make(const struct reading *reading, const struct symptom *symptom, int64_t now_ms);

/* Each has another id. */
cJSON *alert_make_test(const struct settings *settings, const char *app, int64_t now_ms);

#endif
