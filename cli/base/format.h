/* Numbers for people to read. An unknown number is NaN, and is written as "-". */
#ifndef CLI_BASE_FORMAT_H
#define CLI_BASE_FORMAT_H

#include "common/base/json.h"
#include "common/events/fields.h"

/* Returned by value, so that `format_rate(x).text` can be an argument. */
struct formatted {
    char text[32];
};

/* These read a time, a size or a count. They return NaN if it is missing or not from 0 to 10^15. */
double get_amount(const cJSON *object, const char *key);
double get_family_amount(const cJSON *window, enum family family, const char *field);

struct formatted format_count(double count);         /* 12,345 */
struct formatted format_rate(double rate);           /* 0.25, 16.7, 1250 */
struct formatted format_memory(double mib);          /* 512 MiB, 11.2 GiB */
struct formatted format_duration(double seconds);    /* 2.5 s, 4 min 10 s, 3 h 20 min */
struct formatted format_time(const char *timestamp); /* 2026-01-31 12:00 */

/* The ending of a noun that follows this number. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* The order in which people are shown the families, and what each is called there. */
extern const enum family family_order[FAMILIES];
extern const char *const family_labels[FAMILIES];

#endif
