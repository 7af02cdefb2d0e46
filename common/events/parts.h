/*
 * Splits an event's window by one of the game's strings, so that each frame counts for the value
 * that the string had at that frame. docs/events.md describes `frame_parts`, which this reads.
 *
 * `event` is an event's properties, or its row (row.h). It may be of any kind and any release.
 */
#ifndef COMMON_EVENTS_PARTS_H
#define COMMON_EVENTS_PARTS_H

#include "common/base/json.h"

/* A string has at most this many parts with a value, and one more for frames of unknown value. */
#define PARTS_MAX_VALUES 16U

struct part {
    const cJSON *value; /* NULL if the game had not set the key, or if `unknown` */
    bool unknown;
    /*
     * Either the event itself, or an object that has these of its properties for the part's frames:
     * total_time, the counts and times of causes, and for each family samples_amount,
     * hiccups_in_thousand_frames, hiccups_time, hiccups_excess_time, max_frame_time and
     * frame_time_histogram.
     */
    const cJSON *fields;
};

struct parts {
    size_t count; /* at least 1 */
    struct part items[PARTS_MAX_VALUES + 1];
    cJSON *parsed;
};

/*
 * `key` is a property or a column, or NULL. Unless it is a string that changed within the window,
 * the whole event is the only part. The parts point into `event`, and are valid until parts_free().
 */
void parts_split(struct parts *parts, const cJSON *event, const char *key);
void parts_free(struct parts *parts);

#endif
