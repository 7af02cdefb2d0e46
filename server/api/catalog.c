#include "server/api/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "server/api/figures.h"

/* MAX_STACKS forged stacks could take far more memory than as many real ones. */
#define MAX_STACK_TEXT_BYTES ((size_t)16 * MIB)
#define MAX_ADDRESSES 100000

const char *const status_names[STATUSES] = {"new", "ongoing", "resolved", "regressed"};

/* What a version's events can tell about its stutters. Both count sessions, as sightings do. */
struct version_traits {
    uint64_t with_hiccups;
    uint64_t with_kind[STUTTER_UNEXPLAINED];
};

static void take_stack(void *context, uint64_t id, const struct hiccup_sum *texts)
{
    struct catalog *catalog = context;
    bool has_room = catalog->text_bytes < MAX_STACK_TEXT_BYTES &&
                    symbol_cache_count(catalog->cache) < MAX_ADDRESSES;
    struct hiccup_sum sum = *texts;
    sum.app = catalog->call->app.name;
    const struct variant *variant = has_room ? hiccup_set_add_variant(&catalog->set, &sum) : NULL;
    catalog->lacks_stacks |= !variant || catalog->stacks.count + 1 == MAX_STACKS;
    if (!variant)
        return;
    catalog->text_bytes += strlen(variant->zone) + strlen(variant->modules) +
                           strlen(variant->stack) + strlen(variant->holder_thread) +
                           strlen(variant->holder_stack);
    const char *missing = *variant->stack ? "" : *sum.stack ? "invalid" : sum.stack_missing;
    struct stack_entry *stack = xcalloc(1, sizeof *stack);
    *stack = (struct stack_entry){id, NULL, variant, xstrdup(missing)};
    id_map_put(&catalog->stacks, id, stack);
    call_path_prepare(catalog->cache, variant->modules, variant->stack);
    call_path_prepare(catalog->cache, variant->modules, variant->holder_stack);
}

struct history *catalog_find(const struct catalog *catalog, const char *stutter_id)
{
    struct history *history = id_map_get(&catalog->histories, strtoull(stutter_id, NULL, 16));
    return history && !strcmp(history->id, stutter_id) ? history : NULL;
}

static void find_history(struct catalog *catalog, struct stack_entry *stack)
{
    const struct stutter_identity *identity = &catalog->identities[stack->variant->index];
    struct history new = {
        .kind = identity->kind, .index = catalog->histories.count, .stack = stack};
    memcpy(new.id, identity->id, sizeof new.id);
    stack->history = catalog_find(catalog, new.id);
    if (stack->history)
        return;
    stack->history = xcalloc(1, sizeof new);
    *stack->history = new;
    id_map_put(&catalog->histories, strtoull(new.id, NULL, 16), stack->history);
}

void catalog_read(struct catalog *catalog, const struct call *call)
{
    *catalog = (struct catalog){.call = call};
    catalog->symbols = (struct game_symbols){call->request->symbols, call->app.name};
    catalog->cache = symbol_cache_new(game_symbol_source(&catalog->symbols));
    call->queries->each_stack(call->snapshot, &call->filter, MAX_STACKS, take_stack, catalog);
    catalog->identities = xcalloc(catalog->set.variant_count, sizeof *catalog->identities);
    for (size_t i = 0; i < catalog->set.variant_count; i++)
        catalog->identities[i] = stutter_identify(catalog->set.variants[i], catalog->cache);
    for (size_t i = 0; i < catalog->stacks.capacity; i++)
        if (catalog->stacks.slots[i].value)
            find_history(catalog, catalog->stacks.slots[i].value);
}

const struct stack_entry *catalog_stack(const struct catalog *catalog, uint64_t stack_id)
{
    return id_map_get(&catalog->stacks, stack_id);
}

/* Where the version is among those that had the stutter, or would be. */
static size_t place_of(const struct history *history, const struct version *version)
{
    size_t at = history->version_count;
    while (at > 0 && history->versions[at - 1].version >= version)
        at--;
    return at;
}

static bool has_appeared(const struct history *history, const struct version *version)
{
    size_t at = place_of(history, version);
    return at < history->version_count && history->versions[at].version == version;
}

static void add_appearance(struct history *history, const struct version *version,
                           uint64_t sessions)
{
    size_t at = place_of(history, version), size = sizeof *history->versions;
    if (!has_appeared(history, version)) {
        history->versions = array_grow(history->versions, history->version_count, size);
        memmove(&history->versions[at + 1], &history->versions[at],
                (history->version_count++ - at) * size);
        history->versions[at] = (struct appearance){.version = version};
    }
    history->versions[at].sessions += sessions;
}

static void take_sighting(void *context, const struct sighting *sighting)
{
    struct catalog *catalog = context;
    const struct version *version = versions_get(&catalog->versions, sighting->version_id);
    if (!version)
        return;
    struct version_traits *traits = &catalog->traits[version - catalog->versions.items];
    const struct stack_entry *stack = catalog_stack(catalog, sighting->stack_id);
    traits->with_hiccups += sighting->sessions;
    if (stack) {
        traits->with_kind[stack->history->kind] += sighting->sessions;
        add_appearance(stack->history, version, sighting->sessions);
    }
}

/*
 * If new symbols have changed the stutter's id, the mark's stack finds it. The id is tried first,
 * because that stack may be of an old build whose debug file has since been deleted.
 */
static void take_mark(void *context, const struct mark *mark)
{
    struct catalog *catalog = context;
    struct history *history = catalog_find(catalog, mark->stutter_id);
    const struct stack_entry *stack = catalog_stack(catalog, mark->stack_id);
    if (!history && stack)
        history = stack->history;
    if (!history)
        return;
    free(history->resolved_in);
    history->resolved_in = xstrdup(mark->version);
    history->mark_ids = array_grow(history->mark_ids, history->mark_count, sizeof(void *));
    history->mark_ids[history->mark_count++] = xstrdup(mark->stutter_id);
}

void catalog_read_histories(struct catalog *catalog)
{
    const struct call *call = catalog->call;
    catalog->versions = versions_read(call);
    catalog->traits = xcalloc(catalog->versions.count, sizeof *catalog->traits);
    call->queries->each_sighting(call->snapshot, take_sighting, catalog);
    call->queries->each_mark(call->snapshot, take_mark, catalog);
}

static void free_stack(void *item)
{
    struct stack_entry *stack = item;
    free(stack->stack_missing);
    free(stack);
}

static void free_history(void *item)
{
    struct history *history = item;
    for (size_t i = 0; i < history->mark_count; i++)
        free(history->mark_ids[i]);
    free(history->mark_ids);
    free(history->resolved_in);
    free(history->versions);
    free(history);
}

void catalog_free(struct catalog *catalog)
{
    free(catalog->traits);
    versions_free(&catalog->versions);
    id_map_free(&catalog->histories, free_history);
    id_map_free(&catalog->stacks, free_stack);
    free(catalog->identities);
    hiccup_set_free(&catalog->set);
    symbol_cache_free(catalog->cache);
}

char *catalog_stack_title(const struct catalog *catalog, const struct stack_entry *stack)
{
    const struct variant *variant = stack->variant;
    struct stutter alone = {
        .kind = stack->history->kind,
        .zone = variant->zone,
        .path = call_path_make(catalog->cache, variant->modules, variant->stack),
    };
    char *title = stutter_describe(&alone);
    call_path_free(&alone.path);
    return title;
}

struct hiccup_sum catalog_stack_sum(const struct catalog *catalog, const struct stack_entry *stack)
{
    const struct variant *variant = stack->variant;
    return (struct hiccup_sum){
        .count = 1,
        .app = catalog->call->app.name,
        .cause = variant->cause,
        .zone = variant->zone,
        .modules = variant->modules,
        .stack = variant->stack,
        .stack_missing = stack->stack_missing,
        .holder_thread = variant->holder_thread,
        .holder_stack = variant->holder_stack,
    };
}

struct hiccup_sum catalog_total_sum(const struct catalog *catalog, const struct stack_entry *stack,
                                    const struct total *total)
{
    struct hiccup_sum sum = {.app = catalog->call->app.name, .stack_missing = "overflow"};
    if (stack)
        sum = catalog_stack_sum(catalog, stack);
    struct hiccup_sum amounts = total_hiccups(total);
    sum.count = amounts.count;
    sum.lost_ns = amounts.lost_ns;
    sum.worst_ns = amounts.worst_ns;
    return sum;
}

struct mapping catalog_map_stacks(const struct catalog *catalog, const struct history *history)
{
    struct mapping mapping = {0};
    for (size_t i = 0; i < catalog->stacks.capacity; i++) {
        const struct stack_entry *stack = catalog->stacks.slots[i].value;
        if (stack && (!history || stack->history == history))
            mapping_add(&mapping, stack->id, stack->id);
    }
    return mapping;
}

uint64_t *catalog_new_groups(const struct catalog *catalog)
{
    uint64_t *groups = xcalloc(catalog->histories.count, sizeof *groups);
    for (size_t i = 0; i < catalog->histories.count; i++)
        groups[i] = ID_DROPPED;
    return groups;
}

struct mapping catalog_map_groups(const struct catalog *catalog, const uint64_t *groups)
{
    struct mapping mapping = {0};
    for (size_t i = 0; i < catalog->stacks.capacity; i++) {
        const struct stack_entry *stack = catalog->stacks.slots[i].value;
        if (stack && groups[stack->history->index] != ID_DROPPED)
            mapping_add(&mapping, stack->id, groups[stack->history->index]);
    }
    return mapping;
}

/* Once a game has real players, what only one session or player says may be forged. */
static bool is_enough(const struct catalog *catalog, uint64_t witnesses)
{
    return witnesses >= (catalog->versions.has_enough_players ? 2 : 1);
}

/* Whether the version's events tell of stutters of that kind, under the ids of other versions. */
static bool tells_of_kind(const struct catalog *catalog, const struct history *history,
                          const struct version *version)
{
    if (history->kind == STUTTER_UNNAMED)
        return false;
    const struct version_traits *traits = &catalog->traits[version - catalog->versions.items];
    const uint64_t *with = traits->with_kind;
    if (!is_enough(catalog, traits->with_hiccups) || is_enough(catalog, with[STUTTER_NAMED]))
        return true;
    return history->kind == STUTTER_NO_STACK &&
           is_enough(catalog, with[STUTTER_UNNAMED] + with[STUTTER_NO_STACK] + with[STUTTER_NAMED]);
}

bool catalog_could_show(const struct catalog *catalog, const struct history *history,
                        const struct version *version)
{
    return has_appeared(history, version) || tells_of_kind(catalog, history, version);
}

/* The higher, the harder it is to forge. */
static unsigned credit_of(const struct catalog *catalog, const struct appearance *appearance)
{
    return 2U * is_enough(catalog, appearance->sessions) + appearance->version->established;
}

/* The first and the last of the versions that had it most credibly. It must have one. */
static void find_span(const struct catalog *catalog, const struct history *history,
                      const struct appearance **first, const struct appearance **last)
{
    *first = *last = history->versions;
    for (size_t i = 1; i < history->version_count; i++) {
        const struct appearance *appearance = &history->versions[i];
        if (credit_of(catalog, appearance) > credit_of(catalog, *first))
            *first = appearance;
        if (credit_of(catalog, appearance) == credit_of(catalog, *first))
            *last = appearance;
    }
}

static bool is_new(const struct catalog *catalog, const struct history *history)
{
    const struct versions *versions = &catalog->versions;
    if (!history->version_count || !versions->established_count)
        return false;
    const struct appearance *earliest, *latest;
    find_span(catalog, history, &earliest, &latest);
    const struct version *first = earliest->version;
    size_t newest = versions->established_count - 1;
    if (!version_is_from(first, &versions->items[newest]) || (first->established && newest == 0))
        return false;
    const struct version *before = &versions->items[first->established ? newest - 1 : newest];
    return tells_of_kind(catalog, history, before);
}

/* The first established version that has it despite its mark, or NULL. */
static const struct version *regressed_in(const struct catalog *catalog,
                                          const struct history *history)
{
    const struct version *fixed = versions_find(&catalog->versions, history->resolved_in);
    if (!fixed || !is_enough(catalog, fixed->info.players))
        return NULL;
    for (size_t i = 0; i < history->version_count; i++) {
        const struct version *version = history->versions[i].version;
        if (version->established && is_enough(catalog, history->versions[i].sessions) &&
            version_is_from(version, fixed))
            return version;
    }
    return NULL;
}

enum stutter_status catalog_status(const struct catalog *catalog, const struct history *history)
{
    if (history && history->resolved_in)
        return regressed_in(catalog, history) ? STATUS_REGRESSED : STATUS_RESOLVED;
    return history && is_new(catalog, history) ? STATUS_NEW : STATUS_ONGOING;
}

void catalog_add_status_json(cJSON *json, const struct catalog *catalog,
                             const struct history *history)
{
    enum stutter_status status = catalog_status(catalog, history);
    json_add_text(json, "status", status_names[status]);
    if (!history)
        return;
    json_add_text(json, "resolved_in", history->resolved_in);
    if (status == STATUS_REGRESSED)
        json_add_text(json, "regressed_in", regressed_in(catalog, history)->info.name.text);
}

void catalog_add_versions_json(cJSON *json, const struct catalog *catalog,
                               const struct history *history)
{
    if (history->version_count == 0)
        return;
    const struct appearance *first, *last;
    find_span(catalog, history, &first, &last);
    json_add_known_text(json, "first_version", first->version->info.name.text);
    json_add_known_text(json, "last_version", last->version->info.name.text);
}
