/* The game as our child: it gets our streams and signals, and we get its exit status. */
#ifndef CLI_LAUNCH_GAME_H
#define CLI_LAUNCH_GAME_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct game {
    pid_t pid;
    int signal_fd; /* readable when game_ended has something to do */
    int wait_status;
    sigset_t inherited_mask;
    struct sigaction inherited_sigchld;
};

/* Call it before starting any other child or opening any descriptor. Returns 0 or -errno. */
int game_prepare(struct game *game);

/* Returns 0 or -errno. A command that cannot run ends with 126 or 127, as in a shell. */
int game_start(struct game *game, char **argv);

/* Forwards pending signals to the game, and returns whether it has ended. It never waits. */
bool game_ended(struct game *game);

bool game_never_ran(const struct game *game);

/* Returns the game's exit status, or 128 plus its signal. If that is SIGINT, we die of it too. */
int game_exit_status(const struct game *game);

#endif
