/*
 * Weeks of a made-up game's events, for the server's tests, its benchmark and its dashboard. The
 * daemon's own code renders them from seeded frame times, so they have the real form and size.
 *
 * Four versions are released one after another. "1.0" sends what hiccup 0.1.0 sent. "1.2" has fewer
 * hiccups than "1.1", and none in take_lock. "1.3" is a regression: take_lock is back, and
 * decode_texture is new. Scenes change within windows, some windows are cut, some `hiccup` events
 * are missing, and some sessions hang, crash, never end or go on past midnight.
 */
#ifndef TESTS_SUPPORT_GENERATED_GAME_H
#define TESTS_SUPPORT_GENERATED_GAME_H

#include "tests/support/sampled.h"

/* A member that is 0 has the default beside it. */
struct generated_game {
    uint64_t seed;
    const char *app;        /* "game" */
    unsigned sessions;      /* 400 */
    unsigned reports;       /* 8, the mean of a session */
    unsigned interval_s;    /* 15 */
    unsigned days;          /* 28, of which the last is yesterday */
    double hiccups_per_min; /* 1.5, in a typical session */
    bool even_sessions;     /* each has just `reports` reports */
    bool odd_names;         /* a scene, a device and a GPU have markup or right-to-left text */
    /* From generated_game_build(). Without it, the stacks are of builds that do not exist. */
    struct sampled_build builds[2];
};

/* Compiles the game. Its debug files are then those below, of "1.1" and "1.2", and of "1.3". */
#define GENERATED_SYMBOLS_OLD "v1/symbols/game.debug"
#define GENERATED_SYMBOLS_NEW "v2/symbols/game.debug"
void generated_game_build(struct generated_game *game);

/* Gives each event of one session, in order. The same arguments give the same events. */
void generated_session(const struct generated_game *game, unsigned index,
                       void (*take)(void *context, const char *json), void *context);

/* Writes all events, one on each line, as `hiccup-server import` and the tools read them. */
void generated_write(const struct generated_game *game, const char *path);

#endif
