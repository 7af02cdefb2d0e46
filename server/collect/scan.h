/*
 * Finding where JSON values start and end, without building them. cJSON takes up to 60 times a
 * text's size in memory, and fails a whole batch for one event. So a batch is only scanned, and its
 * events are parsed one by one. The scan checks no more than that quotes and brackets pair up.
 */
#ifndef SERVER_COLLECT_SCAN_H
#define SERVER_COLLECT_SCAN_H

#include "common/base/base.h"

struct span {
    const char *text;
    size_t size;
    size_t depth; /* of the brackets in a value */
};

/* Takes the first value off `rest`. False if there is none, or it does not end. */
bool scan_value(struct span *rest, struct span *value);

/* Goes through the members of an object, or the items of an array. */
struct scanner {
    struct span rest;
    char closer;
    bool started;
    bool failed;
};

/* It has failed unless the text starts with `opener`, which is { or [. */
struct scanner scan_open(struct span text, char opener);

/* False at the end, or once it has failed. `name` has its quotes, and is NULL for an array. */
bool scan_next(struct scanner *scanner, struct span *name, struct span *value);

#endif
