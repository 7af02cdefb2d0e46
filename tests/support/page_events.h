/* Made-up events for the tests of `hiccup report`, put straight into the user's own store. */
#ifndef TESTS_SUPPORT_PAGE_EVENTS_H
#define TESTS_SUPPORT_PAGE_EVENTS_H

#include "tests/support/test.h"

#define PAGE "page.html"

/* The properties of a window of 15 s as 0.1.0 sent it, less its hiccups and its worst frame. */
#define WINDOW                                                                 \
    "'total_time':15.0,'present_samples_amount':900,'hiccups_threshold':50.0," \
    "'present_frame_time_histogram':'5:0:129ahP',"
#define CALM_WINDOW WINDOW "'present_max_frame_time':17.0"

/* One stall of 2,000 ms on io and four of 55 ms on cpu. */
#define STALLED_WINDOW                                                                       \
    WINDOW "'present_max_frame_time':2000.0,'worst_hiccup_cause':'io','hiccups_cause_io':1," \
           "'hiccups_cause_cpu':4,'present_hiccups_in_thousand_frames':5,"                   \
           "'present_hiccups_time':2220.0"

/* The events that follow belong to a new session. */
void page_begin_session(const char *app, const char *version);

/*
 * `format` gives the properties, with ' for ". The first event is at 2026-01-31 12:00, and each
 * other one a minute after the one before.
 */
PRINTF_LIKE(2, 3) void page_add_event(const char *name, const char *format, ...);
#define page_add_report(...) page_add_event("performance_report", __VA_ARGS__)

/* Runs `hiccup report` with one option or none, and returns the page, which is also in PAGE. */
const char *page_make(const char *option, const char *value);

#endif
