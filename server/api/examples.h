/* The sessions that lost the most time to one stutter. */
#ifndef SERVER_API_EXAMPLES_H
#define SERVER_API_EXAMPLES_H

#include "server/api/catalog.h"

void examples_add_json(cJSON *list, const struct catalog *catalog, const struct history *history);

#endif
