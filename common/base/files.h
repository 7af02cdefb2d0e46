/* Small files, and where hiccup keeps its own. */
#ifndef COMMON_BASE_FILES_H
#define COMMON_BASE_FILES_H

#include "common/base/base.h"

#define SYSTEM_STATE_DIR "/var/lib/hiccup"

/* How the names of the cached settings files in a state directory begin. */
#define REMOTE_SETTINGS_PREFIX "settings-"

/* Reads as much of a /proc or /sys file as fits, as a string. On failure, false and "". */
PRINTF_LIKE(3, 4) bool file_peek(char *out, size_t size, const char *path_format, ...);

/* Writes all of it. Returns 0 or -errno. */
int file_write(int fd, const void *bytes, size_t size);

/* $XDG_STATE_HOME/hiccup or its default; NULL for a user without a home. The caller frees it. */
char *user_state_dir(void);

/* $XDG_CONFIG_HOME/hiccup/hiccupd.conf, likewise. */
char *user_config_file(void);

/* The folder above the running program's: its install prefix, or build/. The caller frees it. */
char *program_prefix(void);

#endif
