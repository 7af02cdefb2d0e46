#include "common/stutters/stutters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

#define UNEXPLAINED "unexplained"

/* Users keep ids in their bug trackers, so neither this nor the keys may ever change. */
static void write_id(const char *key, char id[STUTTER_ID_SIZE])
{
    snprintf(id, STUTTER_ID_SIZE, "%012" PRIx64, hash_set_key(key) >> 16);
}

struct stutter_identity stutter_identify(const struct variant *variant, struct symbol_cache *cache)
{
    struct call_path path = call_path_make(cache, variant->modules, variant->stack);
    struct buffer key = {0};
    buffer_printf(&key, "%s\n%s", variant->cause, variant->zone);
    struct stutter_identity identity = {.kind = STUTTER_NO_STACK};
    if (path.culprit)
        identity.kind = call_path_add_key(&path, &key) ? STUTTER_NAMED : STUTTER_UNNAMED;
    write_id(key.data, identity.id);
    buffer_free(&key);
    call_path_free(&path);
    return identity;
}

struct member {
    const struct variant *variant;
    const struct stutter_identity *identity;
};

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int by_stutter(const struct member *a, const struct member *b)
{
    int order = strcmp(a->identity->id, b->identity->id);
    return order ? order : strcmp(a->variant->app, b->variant->app);
}

static int by_stutter_and_lost_time(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    int order = by_stutter(x, y);
    order = order ? order : descending(x->variant->totals.lost_ns, y->variant->totals.lost_ns);
    return order ? order : variant_compare(x->variant, y->variant);
}

static struct stutter *add_stutter(struct stutters *stutters, struct stutter stutter)
{
    stutters->items = array_grow(stutters->items, stutters->count, sizeof stutter);
    stutters->items[stutters->count] = stutter;
    return &stutters->items[stutters->count++];
}

static void add_variant(struct stutter *stutter, const struct variant *variant)
{
    stutter->variants = array_grow(stutter->variants, stutter->variant_count, sizeof(void *));
    stutter->variants[stutter->variant_count++] = variant;
    stutter_totals_merge(&stutter->totals, &variant->totals);
}

/* Prefers a holder whose stack is known to one that has only a name. */
static void find_holder(struct stutter *stutter, struct symbol_cache *cache)
{
    for (size_t i = 0; i < stutter->variant_count; i++) {
        const struct variant *variant = stutter->variants[i];
        if (*variant->holder_stack) {
            stutter->holder_thread = variant->holder_thread;
            stutter->holder = call_path_make(cache, variant->modules, variant->holder_stack);
            return;
        }
        if (*variant->holder_thread && !stutter->holder_thread)
            stutter->holder_thread = variant->holder_thread;
    }
}

static void add_explained(struct stutters *stutters, const struct hiccup_set *set,
                          const struct stutter_identity *identities, struct symbol_cache *cache)
{
    struct member *members = xcalloc(set->variant_count, sizeof *members);
    size_t count = 0;
    for (size_t i = 0; i < set->variant_count; i++)
        if (set->variants[i]->totals.count > 0)
            members[count++] = (struct member){set->variants[i], &identities[i]};
    qsort(members, count, sizeof *members, by_stutter_and_lost_time);

    for (size_t i = 0; i < count;) {
        const struct member *first = &members[i];
        const struct variant *top = first->variant;
        struct stutter stutter = {
            .kind = first->identity->kind,
            .app = top->app,
            .cause = top->cause,
            .zone = top->zone,
            .path = call_path_make(cache, top->modules, top->stack),
        };
        memcpy(stutter.id, first->identity->id, sizeof stutter.id);
        for (; i < count && by_stutter(first, &members[i]) == 0; i++)
            add_variant(&stutter, members[i].variant);
        find_holder(&stutter, cache);
        add_stutter(stutters, stutter);
    }
    free(members);
}

/* The game's unexplained stutter, which is made if need be. They all come after `first`. */
static struct stutter *unexplained_of(struct stutters *stutters, size_t first, const char *app)
{
    for (size_t i = first; i < stutters->count; i++)
        if (!strcmp(stutters->items[i].app, app))
            return &stutters->items[i];
    struct stutter stutter = {
        .kind = STUTTER_UNEXPLAINED, .app = app, .cause = UNEXPLAINED, .zone = ""};
    write_id(UNEXPLAINED, stutter.id);
    return add_stutter(stutters, stutter);
}

static void add_unexplained(struct stutters *stutters, size_t first, const struct account *account)
{
    const struct stutter_totals *windows = &account->windows;
    struct hiccup_sum rest = {
        .count = windows->count - min_u64(windows->count, account->explained_count),
        .lost_ns = windows->lost_ns - min_u64(windows->lost_ns, account->explained_lost_ns),
        .version = account->version,
    };
    if (rest.count == 0 && account->overflow.count == 0)
        return;
    struct stutter *stutter = unexplained_of(stutters, first, account->app);
    if (rest.count <= account->overflow.count) {
        stutter_totals_merge(&stutter->totals, &account->overflow);
    } else if (account->explained_count == 0) {
        stutter_totals_merge(&stutter->totals, windows);
    } else {
        stutter_totals_add(&stutter->totals, &rest);
        stutter->lacks_details = true;
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct stutter *x = a, *y = b;
    int order = descending(x->totals.lost_ns, y->totals.lost_ns);
    order = order ? order : strcmp(x->id, y->id);
    return order ? order : strcmp(x->app, y->app);
}

struct stutters stutters_group_by(const struct hiccup_set *set,
                                  const struct stutter_identity *identities,
                                  struct symbol_cache *cache)
{
    struct stutters stutters = {0};
    add_explained(&stutters, set, identities, cache);
    size_t first_unexplained = stutters.count;
    for (size_t i = 0; i < set->account_count; i++)
        add_unexplained(&stutters, first_unexplained, set->accounts[i]);
    if (stutters.count > 0)
        qsort(stutters.items, stutters.count, sizeof *stutters.items, worst_first);
    return stutters;
}

struct stutters stutters_group(const struct hiccup_set *set, struct symbol_cache *cache)
{
    for (size_t i = 0; i < set->variant_count; i++) {
        call_path_prepare(cache, set->variants[i]->modules, set->variants[i]->stack);
        call_path_prepare(cache, set->variants[i]->modules, set->variants[i]->holder_stack);
    }
    struct stutter_identity *identities = xcalloc(set->variant_count, sizeof *identities);
    for (size_t i = 0; i < set->variant_count; i++)
        identities[i] = stutter_identify(set->variants[i], cache);
    struct stutters stutters = stutters_group_by(set, identities, cache);
    free(identities);
    return stutters;
}

void stutters_free(struct stutters *stutters)
{
    for (size_t i = 0; i < stutters->count; i++) {
        struct stutter *stutter = &stutters->items[i];
        stutter_totals_free(&stutter->totals);
        call_path_free(&stutter->path);
        call_path_free(&stutter->holder);
        free(stutter->variants);
    }
    free(stutters->items);
    *stutters = (struct stutters){0};
}
