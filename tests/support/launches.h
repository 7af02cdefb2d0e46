/* Games under `hiccup run`, and the processes of their launches. */
#ifndef TESTS_SUPPORT_LAUNCHES_H
#define TESTS_SUPPORT_LAUNCHES_H

#include "tests/support/rig.h"

#define GAME BUILD_DIR "/tests/support/programs/short_game"
#define MOCK_GAME BUILD_DIR "/tests/mocks/layer/mock_game_64"
#define LAYER BUILD_DIR "/lib/hiccup/libVkLayer_hiccup_64.so"
#define CONFIG "config/hiccup/hiccupd.conf"
#define PRIVATE HICCUP, "run", "--private", "--no-layer", "--config", CONFIG, "--"

/* A receiver and a config, but no daemon. What a launch leaves behind becomes our child. */
struct rig without_daemon(void);
bool no_process_is_left(void);

void await_line(const char *path, const char *line);

/* Returns the launcher once the game has played its 100 frames. Their output is in NAME.log. */
pid_t start_waiting_game(const char *name, bool private);

/* Fails unless the launch ends well, with a summary of those frames. */
void end_waiting_game(const char *name, pid_t launcher);

/* The launcher's first child, which is its daemon if it started one before the game. */
pid_t daemon_of(pid_t launcher);

#endif
