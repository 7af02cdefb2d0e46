/* Posting an alert. A webhook's URL is its password, so no cause of a failure quotes it. */
#ifndef SERVER_ALERTS_WEBHOOK_H
#define SERVER_ALERTS_WEBHOOK_H

#include "common/base/json.h"
#include "server/base/settings.h"

struct attempt {
    char failure[256];     /* "" if the webhook took it */
    int64_t retry_after_s; /* 0 unless the webhook asked for a wait */
};

/* The URL to post to, which the caller frees. Returns NULL after setting the attempt's failure. */
char *webhook_url(const struct alert_settings *settings, struct attempt *attempt);

/* Returns false after logging which webhook has no URL that could be posted to. */
bool webhooks_are_usable(const struct settings *settings);

/* Takes ten seconds at most, and gives up sooner once `stop_fd`, which may be -1, is readable. */
struct attempt webhook_post(const struct alert_settings *settings, const cJSON *alert, int stop_fd);

#endif
