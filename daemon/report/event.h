/* A Segment `track` call, from its parts. */
#ifndef DAEMON_REPORT_EVENT_H
#define DAEMON_REPORT_EVENT_H

#include "daemon/report/window.h"

/* Segment's 32,000, less room for the `sentAt` that each attempt adds. */
#define EVENT_MAX_BYTES 31950U

/* It owns every part, and all but `properties` and `context` may be NULL. */
struct event {
    const char *name;
    int64_t unix_ms;
    struct window *window;
    bool samples;
    cJSON *properties;
    cJSON *detail; /* properties that can be spared */
    cJSON *keys;   /* the game's own */
    cJSON *context;
};

struct event_ids {
    const char *message;
    const char *anonymous;
    const char *user; /* "" for none */
};

/* To stay within the limit, samples shrink first, then detail goes, and the game's keys go last. */
ALLOCATES char *event_render(struct event *event, const struct event_ids *ids);

void event_free(struct event *event);

#endif
