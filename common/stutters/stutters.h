/*
 * A stutter is a group of hiccups with the same culprit. docs/stutters.md has the rules.
 *
 *     struct hiccup_set set = {0};
 *     hiccup_set_add_row(&set, row, &why);                     for each event
 *     struct symbol_cache *cache = symbol_cache_new(source);
 *     struct stutters stutters = stutters_group(&set, cache);
 */
#ifndef COMMON_STUTTERS_STUTTERS_H
#define COMMON_STUTTERS_STUTTERS_H

#include "common/stutters/call_path.h"
#include "common/stutters/hiccup_set.h"

#define STUTTER_ID_SIZE 13

enum stutter_kind {
    STUTTER_NAMED,       /* its id lasts from build to build */
    STUTTER_UNNAMED,     /* symbols are missing, so its id holds for one build */
    STUTTER_NO_STACK,    /* grouped by cause and zone */
    STUTTER_UNEXPLAINED, /* the hiccups that windows count beyond what `hiccup` events explain */
};

struct stutter {
    char id[STUTTER_ID_SIZE]; /* unique within a game */
    bool lacks_details;       /* its worst time and sessions are unknown */
    enum stutter_kind kind;
    const char *app;
    const char *cause; /* "unexplained" for that kind */
    const char *zone;  /* "" unless it has no stack */
    struct stutter_totals totals;

    const struct variant **variants; /* the one that lost the most time first */
    size_t variant_count;
    struct call_path path;     /* of the first variant */
    const char *holder_thread; /* of the first variant with a holder; NULL if none has one */
    struct call_path holder;
};

/* The ones that lost the most time come first. Their counts add up to all hiccups of the set. */
struct stutters {
    struct stutter *items;
    size_t count;
};

/* The result points into the set and the cache. Both may grow meanwhile, but must outlive it. */
struct stutters stutters_group(const struct hiccup_set *set, struct symbol_cache *cache);
void stutters_free(struct stutters *stutters);

/* Of the stutter that a variant belongs to. */
struct stutter_identity {
    char id[STUTTER_ID_SIZE];
    enum stutter_kind kind;
};

struct stutter_identity stutter_identify(const struct variant *variant, struct symbol_cache *cache);

/* As stutters_group(), for a caller that has the identity of each variant, by its index. */
struct stutters stutters_group_by(const struct hiccup_set *set,
                                  const struct stutter_identity *identities,
                                  struct symbol_cache *cache);

/* The culprit in a few words, such as "load_level at level.c:88". The caller frees it. */
ALLOCATES char *stutter_describe(const struct stutter *stutter);

/* The modules of its stacks that hide a culprit or its line, for lack of symbols. */
struct module_list {
    size_t count;
    const struct cached_module *items[2 * STACK_MAX_MODULES];
};
void stutter_missing_symbols(const struct stutter *stutter, struct module_list *missing);

/* A line of `hiccup stutters --json`. The caller deletes it. */
cJSON *stutter_json(const struct stutter *stutter);

/* Adds only its `id`, `function`, `file`, `line`, `cause` and `zone`. */
void stutter_add_brief_json(cJSON *json, const struct stutter *stutter);

/* Appends a line for each distinct stack: "outer;inner LOST_MS", as flame-graph tools read it. */
void stutter_add_folded(struct buffer *out, const struct stutter *stutter,
                        struct symbol_cache *cache);

#endif
