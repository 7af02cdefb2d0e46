/* The body that is posted for an alert. Slack and Discord each ignore the other's members. */
#ifndef SERVER_ALERTS_MESSAGE_H
#define SERVER_ALERTS_MESSAGE_H

#include "common/base/json.h"

/* No text from a game can mention anyone in it, or add a line or a link. The caller frees it. */
ALLOCATES char *message_body(const cJSON *alert);

#endif
