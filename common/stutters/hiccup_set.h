/*
 * Hiccups, added up by their call stack. It needs no symbols, and its memory grows with the
 * distinct stacks and versions, not with the events. stutters.h groups the result.
 */
#ifndef COMMON_STUTTERS_HICCUP_SET_H
#define COMMON_STUTTERS_HICCUP_SET_H

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/stutters/totals.h"

/* The hiccups of a game that have the same cause, stack and holder. No string is NULL. */
struct variant {
    char *app;
    char *cause;
    char *zone; /* only if there is no stack */
    char *modules;
    char *stack;
    char *holder_thread;
    char *holder_stack;
    size_t index; /* in the set's `variants` */
    struct stutter_totals totals;
};

int variant_compare(const struct variant *a, const struct variant *b);

/* For one version of a game: what its windows counted, against what `hiccup` events explain. */
struct account {
    char *app;
    char *version;
    struct stutter_totals windows;
    struct stutter_totals overflow; /* of the `hiccup` events that stand for hiccups of any kind */
    uint64_t explained_count;
    uint64_t explained_lost_ns;
};

/* All zero is empty. */
struct hiccup_set {
    struct variant **variants;
    size_t variant_count;
    struct account **accounts;
    size_t account_count;
    void *variant_tree; /* these are tsearch() trees */
    void *account_tree;
};

/*
 * Adds an event's row (row.h), which may be of any kind and any release. The caller leaves out
 * repeated events. Returns 0, or -EINVAL with the cause in `why` if a number is invalid.
 */
int hiccup_set_add_row(struct hiccup_set *set, const cJSON *row, struct buffer *why);

/* The same for an event's JSON. It skips one that is invalid. */
void hiccup_set_add_event(struct hiccup_set *set, const char *json, size_t size);

/* Whether that row would add anything. */
bool hiccup_row_matters(const cJSON *row);

/* Reads a `hiccup` event's row, to which the strings then point. Fails as hiccup_set_add_row(). */
int hiccup_sum_from_row(struct hiccup_sum *sum, const cJSON *row, struct buffer *why);

/*
 * Adds `hiccup` events, also as a database has summed them. Returns their variant, or NULL if they
 * explain nothing. A stack that cannot be decoded counts as missing, for the reason "invalid".
 */
const struct variant *hiccup_set_add(struct hiccup_set *set, const struct hiccup_sum *sum);

/* The same in two steps. The first reads only the sum's texts, and the second no stack. */
const struct variant *hiccup_set_add_variant(struct hiccup_set *set, const struct hiccup_sum *sum);
void hiccup_set_add_to(struct hiccup_set *set, const struct variant *variant,
                       const struct hiccup_sum *sum);

/* Adds the `present_` hiccups of windows. Only the amounts, app, version and session are read. */
void hiccup_set_add_windows(struct hiccup_set *set, const struct hiccup_sum *sum);

void hiccup_set_free(struct hiccup_set *set);

#endif
