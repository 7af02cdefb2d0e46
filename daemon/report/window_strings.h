/* The value that each of the game's strings had at each frame of a window. */
#ifndef DAEMON_REPORT_WINDOW_STRINGS_H
#define DAEMON_REPORT_WINDOW_STRINGS_H

#include "common/events/parts.h"
#include "proto/session.h"

#define STRING_MAX_CHANGES 256U

/* A label is an index into `values`, or this. */
#define STRING_UNKNOWN PARTS_MAX_VALUES

struct window_string {
    char name[PROTO_KEY_SIZE];
    char *values[PARTS_MAX_VALUES]; /* "" stands for a string that is not set */
    unsigned value_count;
    uint64_t last_hash; /* runs do not show changes among values that have no label */
    unsigned changes;
    bool changed_too_often; /* the runs are incomplete */
    struct string_run {
        uint32_t position; /* of its first frame in the window */
        unsigned label;
    } * runs;
    size_t run_count;
};

/* All zero is empty. */
struct window_strings {
    struct window_string *items;
    size_t count;
    bool unknown_at_first; /* rather than not set, until window_strings_set() names the string */
};

/*
 * The string has that value from that position on; NULL is unknown. Positions must not decrease.
 * Returns false once the string has changed too often, after which calls make no difference.
 */
bool window_strings_set(struct window_strings *strings, const char *name, uint32_t position,
                        const char *value);

unsigned window_string_label(const struct window_string *string, uint32_t position);

/* Adds the strings that are known and set at the window's last frame. */
void window_strings_add_last(const struct window_strings *strings, cJSON *keys);

/* Appends those of a later window, whose first frame gets that position. */
void window_strings_append(struct window_strings *strings, const struct window_strings *later,
                           uint32_t position);

/* As members of an object, for a checkpoint. */
void window_strings_save(const struct window_strings *strings, cJSON *object);
void window_strings_load(struct window_strings *strings, const cJSON *object);

size_t window_strings_size_bytes(const struct window_strings *strings);
void window_strings_free(struct window_strings *strings);

#endif
