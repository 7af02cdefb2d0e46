/* A Segment `track` call, from its parts. */
#ifndef DAEMON_REPORT_EVENT_H
#define DAEMON_REPORT_EVENT_H

#include "daemon/report/window.h"

/* Segment's 32,000, less room for the `sentAt` that each attempt adds. */
#define EVENT_MAX_BYTES 31950U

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
};

struct event_ids {
    const char *message;
    const char *anonymous;
    const char *user; /* "" for none */
};

/* Past EVENT_MAX_BYTES it shrinks the samples, then drops `detail`, and lastly the game's keys. */
ALLOCATES char *event_render(struct event *event, const struct event_ids *ids);

void event_free(struct event *event);

#endif
