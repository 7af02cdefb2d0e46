/* Release 0.1.0's client and daemon. Each start skips the test in a tree without git history. */
#ifndef TESTS_SUPPORT_OLD_RELEASE_H
#define TESTS_SUPPORT_OLD_RELEASE_H

#include "tests/support/rig.h"

/* As rig_start() and rig_start_daemon(), with 0.1.0's daemon. */
struct rig old_rig_start(const char *settings);
void old_rig_start_daemon(struct rig *rig);

/* A process that links 0.1.0's client. */
struct old_game {
    pid_t pid;
    int fd;
};

/* Returns after hiccup_init(app, "1.0"). */
struct old_game old_game_start(const char *app);

/*
 * Makes each of the calls, and fails the test if one fails:
 *     frames COUNT MS, flush, string KEY VALUE, int KEY VALUE, user ID, grant, deny, shutdown
 */
void old_game_call(const struct old_game *game, const char *const calls[]);
#define OLD_GAME_CALL(game, ...) old_game_call(game, ARGV(__VA_ARGS__))

/* Returns from the game's main, or kills it. */
void old_game_exit(struct old_game *game);
void old_game_kill(struct old_game *game);

#endif
