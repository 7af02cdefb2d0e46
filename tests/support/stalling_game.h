/* Running programs/stalling_game.c as a shipped game, and naming the functions in its stacks. */
#ifndef TESTS_SUPPORT_STALLING_GAME_H
#define TESTS_SUPPORT_STALLING_GAME_H

#include "tests/support/rig.h"

#define STALLING_GAME_BUILT BUILD_DIR "/tests/support/programs/stalling_game"
#define STALLING_GAME_SOURCE SOURCE_DIR "/tests/support/programs/stalling_game.c"

/* A stripped copy, for a test whose working directory is the game's folder. */
#define STALLING_GAME "./game"

/* Each stall is a window of its own. */
#define STALLING_GAME_SETTINGS "interval = 1h\npartial = true\n"

/* Follows a kind of stall. A busy machine can cost one stall its stack, so tests play several. */
#define STALLS ":300:3"

/* Skips the test unless this user may use perf and read other processes. */
void test_needs_stacks(void);

/* Makes the folder "Game", enters it, and puts there a stripped copy of that build. */
void stalling_game_install(const char *built);

/*
 * Waits for the end of that session, counted from 0, and returns its `hiccup` events' properties.
 */
json_t *stalling_game_hiccups(const struct rig *rig, size_t session);

/*
 * The functions of an event's stack field, innermost first, as "libc.so.6 planted_sleep main ?".
 * A frame outside the game's executable is named after its module. "" if there is no stack.
 */
const char *stalling_game_functions(const json_t *event, const char *field);

/* The first of those that is in the executable, or "". */
const char *stalling_game_culprit(const json_t *event, const char *field);

/*
 * Fails unless some stall of that kind has a stack, each stack has that culprit, and each of the
 * others has a reason. Returns the one with the most fields.
 */
json_t *assert_blamed(const json_t *hiccups, const char *kind, const char *culprit);

/* Fails unless no stall of that kind has a stack, and one has that reason. */
void assert_missing(const json_t *hiccups, const char *kind, const char *reason);

/* The pid of the daemon's sampler, or 0. */
pid_t sampler_of(pid_t daemon);

/* From here on, this process and its children get EACCES from perf_event_open, as on Debian. */
void refuse_perf(void);

#endif
