/* Looking into a trace in the Trace Event JSON format. */
#ifndef TESTS_SUPPORT_TRACE_FILE_H
#define TESTS_SUPPORT_TRACE_FILE_H

#include "tests/support/rig.h"

/* Fails the test unless the text is such a trace, and the slices of each row nest. */
json_t *trace_parse(const char *text);

/*
 * Waits until the daemon has saved `count` traces, and returns the newest through `hiccup trace`.
 */
json_t *trace_await(size_t count);
size_t trace_saved_count(void);

/* The events of that phase and name, or with NULL of any name. */
json_t *trace_events(const json_t *trace, const char *phase, const char *name);

/* The longest slice of that name. Fails the test if there is none. */
json_t *trace_slice(const json_t *trace, const char *name);

/* The event's row and the slices around it, as in "main > update > physics". */
const char *trace_path(const json_t *trace, const json_t *event);

/* Whether the first slice's time lies within the second's. */
bool trace_within(const json_t *inner, const json_t *outer);

/* One of the counts under otherData.lost. */
json_int_t trace_lost(const json_t *trace, const char *what);

#endif
