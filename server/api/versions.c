#include "server/api/versions.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

static void take_version(void *context, const struct version_info *info)
{
    struct versions *versions = context;
    versions->items = array_grow(versions->items, versions->count, sizeof *versions->items);
    versions->items[versions->count++] = (struct version){.info = *info};
}

static int in_order(const void *a, const void *b)
{
    const struct version *x = a, *y = b;
    if (x->established != y->established)
        return y->established - x->established;
    if (x->order_ms != y->order_ms)
        return x->order_ms < y->order_ms ? -1 : 1;
    return strverscmp(x->info.name.text, y->info.name.text);
}

struct versions versions_read(const struct call *call)
{
    struct versions versions = {0};
    call->queries->each_version(call->snapshot, &call->filter, MAX_VERSIONS, take_version,
                                &versions);
    if (versions.count == 0)
        return versions;

    /* A game that is still being tested has fewer than ENOUGH_PLAYERS in all. */
    size_t enough = 1;
    for (size_t i = 0; i < versions.count; i++)
        enough = (size_t)max_u64(enough, versions.items[i].info.players);
    versions.has_enough_players = enough == ENOUGH_PLAYERS;
    for (size_t i = 0; i < versions.count; i++) {
        struct version *version = &versions.items[i];
        version->established = version->info.players == enough;
        version->order_ms = version->info.first_run_ms[version->established ? enough - 1 : 0];
        versions.established_count += version->established;
    }
    qsort(versions.items, versions.count, sizeof *versions.items, in_order);
    for (size_t i = 0; i < versions.count; i++)
        id_map_put(&versions.by_id, versions.items[i].info.name.id, &versions.items[i]);
    return versions;
}

void versions_free(struct versions *versions)
{
    id_map_free(&versions->by_id, NULL);
    free(versions->items);
}

const struct version *versions_get(const struct versions *versions, uint64_t id)
{
    return id_map_get(&versions->by_id, id);
}

const struct version *versions_find(const struct versions *versions, const char *name)
{
    for (size_t i = 0; i < versions->count; i++)
        if (!strcmp(versions->items[i].info.name.text, name))
            return &versions->items[i];
    return NULL;
}

struct group_key versions_key(const struct versions *versions, struct mapping *mapping)
{
    if (versions->count < MAX_VERSIONS)
        return key_of(DIMENSION_VERSION);
    for (size_t i = 0; i < versions->count; i++)
        mapping_add(mapping, versions->items[i].info.name.id, versions->items[i].info.name.id);
    return mapping_key(mapping, DIMENSION_VERSION, ID_OTHER);
}

/* When its second player ran it, if it has one: a single forged event may claim any time. */
static int64_t first_run_ms(const struct version *version)
{
    return version->info.first_run_ms[version->info.players > 1 ? 1 : 0];
}

bool version_is_from(const struct version *version, const struct version *other)
{
    if (version->established && other->established)
        return version >= other;
    return first_run_ms(version) >= first_run_ms(other);
}
