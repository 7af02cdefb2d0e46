/* Builds of the programs in sampled/, and `hiccup` events with their real call stacks. */
#ifndef TESTS_SUPPORT_SAMPLED_H
#define TESTS_SUPPORT_SAMPLED_H

#include "tests/support/test.h"

struct sampled_build {
    const char *id;
    const char *modules; /* the game, and then a libc that no machine has */
    const char *samples;
};

/*
 * Makes NAME/game, which is stripped, and NAME/symbols/game.debug. `command` is a compiler and its
 * flags, besides -O2 -g. `source` is a file in sampled/.
 */
struct sampled_build sampled_build(const char *name, const char *command, const char *source);

/* The stack and the line of the SAMPLE() of that name. `index` counts the times that it ran. */
const char *sampled_stack(const struct sampled_build *build, const char *name, unsigned index);
long sampled_line(const struct sampled_build *build, const char *name);

/* What differs between events. A string that is NULL is left out, or has the default beside it. */
struct made_hiccup {
    const char *app;     /* "game" */
    const char *version; /* "1" */
    const char *session; /* "session" */
    const char *cause;   /* "cpu" */
    const struct sampled_build *build;
    const char *stack;
    unsigned count;   /* 1 */
    double lost_ms;   /* of each */
    const char *more; /* JSON members, each after a comma */
    bool no_event;    /* only the window, as from 0.1.0 */
    bool no_window;
};

/* Appends the `hiccup` event to a file, and then a report of 10 s that has just these hiccups. */
void made_hiccup_write(const char *path, struct made_hiccup hiccup);

/*
 * Builds game.c as v1/ and, changed, as v2/, and appends that many sessions of each to the files
 * `a` and `b`. In B, find_path is as it was, take_lock waits five times as long, and decode_texture
 * is new.
 */
void made_regression_write(unsigned sessions);

/* Adds the events of such a file to the store in that folder. */
void made_events_store(const char *state_dir, const char *path);

#endif
