/* For tests whose own process is the game, with one rig and one session. */
#ifndef TESTS_SUPPORT_OWN_GAME_H
#define TESTS_SUPPORT_OWN_GAME_H

#include "tests/support/rig.h"

extern struct rig rig;

/* Starts `rig` with those settings, and then a session. */
void game_start(const char *settings);

/* Ends the session. Returns the properties of its session_end, whose account must balance. */
json_t *game_finish(void);

/* The tear-down of such a test. */
void game_stop_rig(void);

/* Submits a frame that has lost all of its time to that cause. */
void game_stall(int cause, uint64_t ns);

#endif
