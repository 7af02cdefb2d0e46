/* The commands of hiccup-server. Each returns the exit status. */
#ifndef SERVER_COMMANDS_COMMAND_H
#define SERVER_COMMANDS_COMMAND_H

#include "server/store/store.h"

#define EXIT_USAGE 2

/* What the command line gave, beyond the settings. */
struct arguments {
    const char *role;
    const char *app;
    bool json;
    bool check_config;
    bool dry_run;
    char **operands;
    int operand_count;
};

int command_serve(const struct settings *settings, const struct arguments *arguments);
int command_import(const struct settings *settings, const struct arguments *arguments);
int command_backup(const struct settings *settings, const struct arguments *arguments);
int command_forget(const struct settings *settings, const struct arguments *arguments);
int command_setup(const struct settings *settings, const struct arguments *arguments);
int command_move(const struct settings *settings, const struct arguments *arguments);
int command_sync(const struct settings *settings, const struct arguments *arguments);
int command_key_add(const struct settings *settings, const struct arguments *arguments);
int command_key_list(const struct settings *settings, const struct arguments *arguments);
int command_key_remove(const struct settings *settings, const struct arguments *arguments);

/* The store that the settings choose, or NULL after logging why not. */
struct store *command_open_store(const struct settings *settings, bool create);
/* The same for the SQLite store in the data folder, whatever they choose. */
struct store *command_open_sqlite(const struct settings *settings, bool create);

/* Prints what is wrong with the command line, and returns EXIT_USAGE. */
PRINTF_LIKE(1, 2) int command_misuse(const char *format, ...);

#endif
