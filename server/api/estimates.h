/* What all of a game's players would have sent, going by the sample of them that does. */
#ifndef SERVER_API_ESTIMATES_H
#define SERVER_API_ESTIMATES_H

#include "server/api/table.h"

/* Adds `estimates`. `by_rate` is grouped by sample rate. It and `all` need TOTAL_SESSIONS. */
void estimates_add_json(cJSON *json, const struct call *call, const struct total *all,
                        const struct table *by_rate);

#endif
