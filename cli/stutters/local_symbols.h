/* This machine's symbols, for the subcommands that name stutters. */
#ifndef CLI_STUTTERS_LOCAL_SYMBOLS_H
#define CLI_STUTTERS_LOCAL_SYMBOLS_H

#include "common/stutters/stutters.h"
#include "common/symbols/finder.h"

/* clang-format off */
#define SYMBOLS_OPTION {"symbols", required_argument, NULL, 'y'}
/* clang-format on */
#define SYMBOLS_HELP \
    "      --symbols DIR          look for debug files and unstripped builds there; repeatable\n"

/* Start with all zero, and do not move it once it is open. */
struct local_symbols {
    struct symbol_finder finder;
    struct symbol_cache *cache;
};

/* Takes the value of --symbols. One that cannot be read ends the program with EXIT_FAILED. */
void local_symbols_add_folder(struct local_symbols *symbols, const char *path);

/*
 * Returns the cache to group stutters with. It also knows the binaries that this user's daemons
 * have seen, or with a `state_dir` that store's daemon. `use_debuginfod` lets it wait for the
 * network.
 */
struct symbol_cache *local_symbols_open(struct local_symbols *symbols, const char *state_dir,
                                        bool use_debuginfod);

/* Says on stderr which files could not be used, and which build ids those stutters lack. */
void local_symbols_explain(const struct local_symbols *symbols, const struct stutter *stutters,
                           size_t count);

void local_symbols_close(struct local_symbols *symbols);

#endif
