/* A Windows game that ships the real bundle, under Wine, for a player who is an ordinary user. */
#ifndef TESTS_WINDOWS_WINE_RIG_H
#define TESTS_WINDOWS_WINE_RIG_H

#include "tests/support/rig.h"

#define MINGW_GCC "x86_64-w64-mingw32-gcc"
#define WINDOWS_GAMES SOURCE_DIR "/tests/windows/games"

#define GAME_FOLDER "Steam Library/Night Drive \xC3\xA9"
#define BUNDLE GAME_FOLDER "/hiccup"
#define WINDOWS_CLIENT BUNDLE "/client/windows"

/* Gives the case's tests one Wine prefix, which takes seconds to make. */
void wine_share_prefix(TCase *tests);

/* Instead of that, for a benchmark. */
void wine_reserve_prefix(void);
void wine_remove_prefix(void);

/*
 * Call it first. It leaves the test only loopback, makes it the reaper of orphans as Steam's launch
 * is, and fills GAME_FOLDER with the bundle and hiccup.dll.
 */
void wine_install(void);

/* The Linux path of C:\NAME. */
const char *wine_drive_c(const char *name);

/* Adds to the bundle's config. */
void wine_configure(const char *settings);

/* Builds a source of WINDOWS_GAMES into a stripped game.exe, and into ./game.debug with symbols. */
void wine_build_game(const char *source);

/* Runs `wine game.exe ARGUMENTS` in GAME_FOLDER. Its output replaces game.out and game.err. */
pid_t wine_start(const char *arguments);

/* Returns the game's exit status once every process but `spared`, which may be 0, has ended. */
int wine_wait(pid_t game, pid_t spared);

#endif
