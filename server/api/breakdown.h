/* Figures by one key, or by two as a table. */
#ifndef SERVER_API_BREAKDOWN_H
#define SERVER_API_BREAKDOWN_H

#include "server/api/call.h"

/* Adds the rows by one or two dimensions under `rows_key`, and for two also `columns`. */
void breakdown_add_json(cJSON *json, const char *rows_key, const struct call *call,
                        const enum dimension *dimensions, size_t count);

#endif
