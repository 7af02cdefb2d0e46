/*
 * Names for the addresses in a game's stacks, from the debug files that it has uploaded. Answers
 * are remembered across requests until the file is replaced. Safe from any thread.
 */
#ifndef SERVER_SYMBOLS_FILES_H
#define SERVER_SYMBOLS_FILES_H

#include "common/symbols/symbol.h"
#include "server/base/settings.h"

ALLOCATES struct symbol_files *symbol_files_new(const struct settings *settings);
void symbol_files_free(struct symbol_files *files);

struct game_symbols {
    struct symbol_files *files; /* a request's `symbols` */
    const char *app;
};

/* `game` must outlast the source. */
struct symbol_source game_symbol_source(struct game_symbols *game);

#endif
