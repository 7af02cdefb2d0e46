/* Watching programs/steady_game.c, which plays until it is told to stop. */
#ifndef TESTS_SUPPORT_STEADY_GAME_H
#define TESTS_SUPPORT_STEADY_GAME_H

#include "tests/support/rig.h"

#define STEADY_GAME BUILD_DIR "/tests/support/programs/steady_game"

/* The game's argument, and where its output must go. */
#define STEADY_GAME_STOP "shared/stop"
#define STEADY_GAME_OUTPUT "frames"

/* Waits for a few more reports, and returns the last. */
json_t *steady_game_next_report(const struct rig *rig);

/* Ends the game, and checks its account against its own count. Returns the session_end. */
json_t *steady_game_stop(const struct rig *rig, pid_t game);

/* The same, and no frame may be lost, nor any report lack memory figures or the session's id. */
void steady_game_finish(const struct rig *rig, pid_t game);

#endif
