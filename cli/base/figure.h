/* Numbers for people to read. What is not known is NaN, and reads "-". */
#ifndef CLI_BASE_FIGURE_H
#define CLI_BASE_FIGURE_H

#include "common/base/json.h"
#include "common/events/fields.h"

/* Returned by value, so that `figure_ms(x).text` can be an argument. */
struct figure {
    char text[32];
};

/* A member that is a time, a size or a count. NaN unless it is there and from 0 to 10^15. */
double figure_get(const cJSON *object, const char *key);

struct figure figure_count(double count);         /* 12,345 */
struct figure figure_rate(double rate);           /* 0.25, 16.7, 1250 */
struct figure figure_memory(double mib);          /* 512 MiB, 11.2 GiB */
struct figure figure_duration(double seconds);    /* 2.5 s, 4 min 10 s, 3 h 20 min */
struct figure figure_time(const char *timestamp); /* 2026-01-31 12:00 */

/* The ending of a noun that follows this number. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* What the player saw, and the two times that make it up. */
enum {
    TIMES_FRAME,
    TIMES_CPU,
    TIMES_GPU,
    TIMES_KINDS,
};

const char *times_label(int kind);

/* A window's statistic of that kind, such as "max_frame_time", as figure_get() gives it. */
double times_get(const cJSON *window, int kind, const char *name);
const char *times_histogram(const cJSON *window, int kind);

/* How many of a window's hiccups had that cause. */
double cause_count(const cJSON *window, enum proto_cause cause);

#endif
