/* A Segment `track` call, from its parts. */
#ifndef DAEMON_REPORT_EVENT_H
#define DAEMON_REPORT_EVENT_H

#include "daemon/report/window.h"

/* Segment's 32,000, less room for the `sentAt` that each attempt adds. */
#define EVENT_MAX_BYTES 31950U

#define EVENT_MAX_HICCUPS 8U

/* A `hiccup` event. It has the time, the context and the session of its window's event. */
struct event_hiccup {
    cJSON *properties;
    cJSON *detail; /* may be NULL, as may `strings` */
    cJSON *strings;
};

/* An event owns its parts. All but `properties` and `context` may be NULL. */
struct event {
    enum event_type type;
    int64_t unix_ms;
    struct window *window;
    bool samples;
    cJSON *properties;
    cJSON *detail; /* properties that are left out first if the event is too large */
    cJSON *keys;   /* the game's own */
    cJSON *context;
    struct event_hiccup hiccups[EVENT_MAX_HICCUPS];
    unsigned hiccup_count;
};

struct event_ids {
    const char *message;
    const char *anonymous;
    const char *user; /* "" for none */
};

/* Past EVENT_MAX_BYTES it shrinks the samples, then drops `detail`, the keys and `frame_parts`. */
ALLOCATES char *event_render(struct event *event, const struct event_ids *ids);

/* The same for one of its `hiccup` events. */
ALLOCATES char *event_render_hiccup(const struct event *event, unsigned index,
                                    const struct event_ids *ids);

void event_free(struct event *event);

#endif
