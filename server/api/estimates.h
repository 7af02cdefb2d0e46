/* What all of a game's players would have sent, going by the sample of them that does. */
#ifndef SERVER_API_ESTIMATES_H
#define SERVER_API_ESTIMATES_H

#include "server/api/table.h"

/* Adds `estimates`. Both totals need TOTAL_SESSIONS, and `by_rate` has the sample rate as its key.
 */
void estimates_add_json(cJSON *json, const struct call *call, const struct total *all,
                        const struct table *by_rate);

#endif
