/*
 * Which stutter each of a game's stacks belongs to, and each stutter's history across versions.
 * Stores keep only stacks, and every request groups them anew. So symbols that come after their
 * events name them and merge their groups, with nothing to rewrite.
 */
#ifndef SERVER_API_CATALOG_H
#define SERVER_API_CATALOG_H

#include "common/stutters/stutters.h"
#include "server/api/versions.h"
#include "server/symbols/files.h"

/* A request groups at most so many stacks. The hiccups of the others stay unexplained. */
#define MAX_STACKS 20000

#define NO_SUCH_STUTTER "there is no such stutter. Its id changes when its symbols are uploaded"

enum stutter_status {
    STATUS_NEW,
    STATUS_ONGOING,
    STATUS_RESOLVED,
    STATUS_REGRESSED,
    STATUSES,
};

extern const char *const status_names[STATUSES];

struct history {
    char id[STUTTER_ID_SIZE];
    enum stutter_kind kind;
    size_t index;                    /* below the catalog's `histories.count` */
    const struct stack_entry *stack; /* one of its stacks */

    /* catalog_read_histories() sets the rest. */
    struct appearance {
        const struct version *version;
        uint64_t sessions; /* added up over its stacks */
    } * versions;          /* that had it, in their order */
    size_t version_count;
    char *resolved_in; /* or NULL */
    char **mark_ids;   /* under which its marks are stored; several if stutters have merged */
    size_t mark_count;
};

struct stack_entry {
    uint64_t id;
    struct history *history;
    const struct variant *variant;
    char *stack_missing;
};

struct catalog {
    const struct call *call;
    struct game_symbols symbols;
    struct symbol_cache *cache;
    struct hiccup_set set;               /* the stacks' variants, at first without hiccups */
    struct stutter_identity *identities; /* of each variant */
    size_t text_bytes;                   /* of the variants */
    bool lacks_stacks;                   /* some hiccups may have a stack that is not among these */
    struct id_map stacks;
    struct id_map histories;

    struct versions versions;
    struct version_traits *traits; /* of each version */
};

void catalog_read(struct catalog *catalog, const struct call *call);
void catalog_read_histories(struct catalog *catalog);
void catalog_free(struct catalog *catalog);

/* These two return NULL for unexplained hiccups, and for an unknown id. */
const struct stack_entry *catalog_stack(const struct catalog *catalog, uint64_t stack_id);
struct history *catalog_find(const struct catalog *catalog, const char *stutter_id);

/* Its culprit in a few words. The caller frees it. */
ALLOCATES char *catalog_stack_title(const struct catalog *catalog, const struct stack_entry *stack);

/*
 * Arguments for hiccup_set_add(). The first is one hiccup with that stack. The second has the
 * total's hiccups, and takes NULL for a stack that the catalog lacks.
 */
struct hiccup_sum catalog_stack_sum(const struct catalog *catalog, const struct stack_entry *stack);
struct hiccup_sum catalog_total_sum(const struct catalog *catalog, const struct stack_entry *stack,
                                    const struct total *total);

/* Maps to itself each stack of that stutter, or with NULL of any. */
struct mapping catalog_map_stacks(const struct catalog *catalog, const struct history *history);

/* A group for each history's index, which at first is ID_DROPPED. The caller frees the array. */
ALLOCATES uint64_t *catalog_new_groups(const struct catalog *catalog);
/* Maps each stack to the group of its stutter, if that has one. */
struct mapping catalog_map_groups(const struct catalog *catalog, const uint64_t *groups);

/*
 * Whether that version's events would tell of the stutter if it had it. They would not without
 * `hiccup` events, as from 0.1.0, nor under the same id while symbols are missing.
 */
bool catalog_could_show(const struct catalog *catalog, const struct history *history,
                        const struct version *version);

/* `history` is NULL for the unexplained stutter. */
enum stutter_status catalog_status(const struct catalog *catalog, const struct history *history);

/* Adds `status`, and where they apply `resolved_in` and `regressed_in`. */
void catalog_add_status_json(cJSON *json, const struct catalog *catalog,
                             const struct history *history);

/* Adds `first_version` and `last_version`. */
void catalog_add_versions_json(cJSON *json, const struct catalog *catalog,
                               const struct history *history);

#endif
