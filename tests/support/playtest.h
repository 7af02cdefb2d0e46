/* Made-up sessions of a game, as events from the daemon's own report code. Seeded. */
#ifndef TESTS_SUPPORT_PLAYTEST_H
#define TESTS_SUPPORT_PLAYTEST_H

#include <jansson.h>

#include "tests/support/test.h"

/* A window's frames take about 16.7 ms, and each of its hiccups exactly this long. */
#define PLAYTEST_HICCUP_MS 100

struct playtest {
    const char *app; /* "game" */
    const char *version;
    unsigned sessions;
    unsigned reports;      /* in each session, which also ends with an unfinished window */
    unsigned frames;       /* in each window; 60 */
    unsigned hiccups;      /* in each window, besides those frames */
    unsigned slow_percent; /* how much longer those frames take */
    unsigned crashes;      /* so many of the sessions hang, and then end abnormally */
    unsigned gpus;         /* "GPU 0", "GPU 1" and so on, in turn; 1 */
    unsigned first_gpu;    /* and the same for the CPUs */
    unsigned threshold_ms; /* 50 */
    const char *source;    /* "client" */
    const char *keys;      /* JSON: the game's keys, besides a scene of "town" and "cave" in turn */
    bool scattered;        /* each window's times differ, as in a real game */
    unsigned days_ago;
    uint64_t seed;
};

/* Appends to a file, as `hiccup events --json` would write it. */
void playtest_write(const char *path, struct playtest playtest);

/* Adds to the store in that folder. */
void playtest_store(const char *state_dir, struct playtest playtest);

/* Fails the test unless the text is JSON. Nobody need free the result. */
json_t *parse_output(const char *text);
/* The same for text with JSON on each line. Returns an array. */
json_t *parse_lines(const char *text);

/* A number in the output of `hiccup compare --json`, as in figure(json, "p99_ms", "b", "high"). */
double figure(const json_t *comparison, const char *metric, const char *side, const char *part);

#endif
