/* The game as our child: it gets our streams and signals, and we get its exit status. */
#ifndef CLI_LAUNCH_GAME_H
#define CLI_LAUNCH_GAME_H

#include <signal.h>
#include <stdbool.h>

#include "cli/launch/signal_monitor.h"

struct game {
    pid_t pid;
    int signal_fd; /* readable when game_ended has something to do */
    siginfo_t end; /* as waitid() gave it */
    struct signal_monitor monitor;
    sigset_t inherited_mask;
    struct sigaction inherited_sigchld;
};

/* Call it before starting any other child or opening any descriptor. Returns 0 or -errno. */
int game_prepare(struct game *game);

/* Returns 0 or -errno. A command that cannot run ends with 126 or 127, as in a shell. */
int game_start(struct game *game, char **argv);

/* Runs the game in place of this process, for when it cannot be our child. */
_Noreturn void game_exec(const struct game *game, char **argv);

/*
 * Forwards pending signals to the game, reaps our other children, and returns whether the game has
 * ended. It stays a zombie until game_reap(), so that a daemon can still see whose child it was.
 */
bool game_ended(struct game *game);
void game_reap(const struct game *game);

bool game_never_ran(const struct game *game);

/* Returns the game's exit status, or 128 plus its signal. If that is SIGINT, we die of it too. */
int game_exit_status(const struct game *game);

#endif
