/* A call stack with its symbols, in which each inlined function is a frame of its own. */
#ifndef COMMON_STUTTERS_CALL_PATH_H
#define COMMON_STUTTERS_CALL_PATH_H

#include "common/base/buffer.h"
#include "common/symbols/cache.h"

struct call_frame {
    const struct cached_module *module;   /* NULL for frames that are in no module */
    const struct code_location *location; /* NULL without a symbol */
    uint64_t function;
    uint64_t address;
    bool inlined; /* into the next frame */
    /* In a module of the game, and not from a system header or a language's standard library. */
    bool of_game;
};

/* The function's name. Without a symbol it is "MODULE+0xSTART", or "?". The caller frees it. */
ALLOCATES char *call_frame_name(const struct call_frame *frame);

/* The name, and " at FILE:LINE" if they are known, without the file's folder. Likewise. */
ALLOCATES char *call_frame_describe(const struct call_frame *frame);

/* It points into the symbol cache. */
struct call_path {
    size_t count;
    struct call_frame *frames; /* innermost first */
    /* The innermost frame of the game, or else of any module. NULL if the path is empty. */
    const struct call_frame *culprit;
};

/* Takes an event's strings. Call it for all stacks first, so that the cache can batch its work. */
void call_path_prepare(struct symbol_cache *cache, const char *modules, const char *stack);

/* The path is empty if the strings cannot be decoded. */
struct call_path call_path_make(struct symbol_cache *cache, const char *modules, const char *stack);
void call_path_free(struct call_path *path);

/* How many of a stack's innermost functions identify its stutter. */
#define KEY_FUNCTIONS 3

/*
 * Appends what identifies the path's innermost functions. Returns true if each of them has a name,
 * so that the key is the same in another build.
 */
bool call_path_add_key(const struct call_path *path, struct buffer *key);

#endif
