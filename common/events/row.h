/*
 * An event as a warehouse stores it: one flat JSON object, with names such as `id`, `total_time`
 * and `context_app_version`. A value is a string, or raw: a number as the event wrote it, true or
 * false. Arrays become strings, and nulls are left out.
 */
#ifndef COMMON_EVENTS_ROW_H
#define COMMON_EVENTS_ROW_H

#include "common/base/json.h"

/* Flattens an event's JSON. Returns NULL, with the cause in `why`, if the text is not an event. */
cJSON *row_parse(const char *text, size_t size, const char **why);

/* The same for an event from json_parse_verbatim() that has `properties`. Takes over the event. */
cJSON *row_of(cJSON *event);

/* In snake case: "gpu.driverVersion" gives "gpu_driver_version". The caller frees it. */
ALLOCATES char *row_column_name(const char *name);

/* The same for a property. A game may well call a key `id`, whose column is then `_id`. */
ALLOCATES char *row_property_column(const char *name);

bool row_is_number(const cJSON *value);

/* A value as text, the way ClickHouse prints it: 50.0 is "50", and NULL is "". */
#define ROW_LABEL_SIZE 32
const char *row_label(const cJSON *value, char scratch[ROW_LABEL_SIZE]);

/* In seconds since 1970, or -1 unless the text starts as "2026-01-31T12:00:00". */
int64_t row_time_s(const char *timestamp);

#endif
