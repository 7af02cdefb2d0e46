/* Which files are the game's. Paths are as the game sees them. */
#ifndef DAEMON_SAMPLER_GAME_FOLDER_H
#define DAEMON_SAMPLER_GAME_FOLDER_H

#include <limits.h>
#include <sys/types.h>

#include "common/base/base.h"

struct game_folder {
    char executable[PATH_MAX]; /* under Wine, the Windows one */
    bool under_wine;
    /* Holds the executable, or the file that its runtime runs. "" if it is / or a home folder. */
    char path[PATH_MAX];
};

/* `home` is the player's home folder, or "". */
void game_folder_read(struct game_folder *folder, pid_t pid, const char *home);

/* Sets `folder->path` to the folder of that file. */
void game_folder_set(struct game_folder *folder, const char *file, const char *home);

/* The rest of a path within the folder, or NULL. */
const char *game_folder_relative(const struct game_folder *folder, const char *path);

/* Whether an executable or library belongs to the game, rather than to the system or to hiccup. */
bool game_folder_owns_module(const struct game_folder *folder, const char *path);

#endif
