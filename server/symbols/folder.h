/* Uploaded debug files, as DATA/symbols/HASH_OF_THE_GAMES_NAME/BUILD_ID. None changes in place. */
#ifndef SERVER_SYMBOLS_FOLDER_H
#define SERVER_SYMBOLS_FOLDER_H

#include "server/symbols/reader.h"

/* The caller frees it. */
ALLOCATES char *symbols_folder(const struct settings *settings, const char *app);

/*
 * Durably adds the unnamed file `fd`, unless the game has one of that build id that says more.
 * `file` describes the one that it has afterwards. Returns 0, an error of reader_run(), -ENODATA
 * without a build id, or -EDQUOT past max_symbols_size.
 */
int symbols_add(const struct settings *settings, const char *app, int fd, struct debug_file *file);

/* Links or copies every game's files into another data folder. Returns 0 or -errno. */
int symbols_back_up(const struct settings *settings, const char *folder);

#endif
