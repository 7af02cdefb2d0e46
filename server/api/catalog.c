#include "server/api/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

/* MAX_STACKS forged stacks could take far more memory than as many real ones. */
#define MAX_STACK_TEXT_BYTES ((size_t)16 * MIB)
#define MAX_ADDRESSES 100000

const char *const status_names[STATUSES + 1] = {"new", "ongoing", "resolved", "regressed"};

/* What a version's events can tell about its stutters. */
struct version_traits {
    bool has_hiccups;
    bool has_kind[STUTTER_UNEXPLAINED];
};

static void take_stack(void *context, uint64_t id, const struct hiccup_sum *texts)
{
    struct catalog *catalog = context;
    if (catalog->text_bytes >= MAX_STACK_TEXT_BYTES ||
        symbol_cache_count(catalog->cache) >= MAX_ADDRESSES)
        return;
    struct hiccup_sum sum = *texts;
    sum.count = 1;
    const struct variant *variant = hiccup_set_add(&catalog->variants, &sum);
    if (!variant)
        return;
    catalog->text_bytes += strlen(variant->zone) + strlen(variant->modules) +
                           strlen(variant->stack) + strlen(variant->holder_thread) +
                           strlen(variant->holder_stack);
    const char *missing = *variant->stack ? "" : *sum.stack ? "invalid" : sum.stack_missing;
    struct stack_entry *stack = xcalloc(1, sizeof *stack);
    *stack = (struct stack_entry){id, catalog->stacks.count, NULL, variant, xstrdup(missing)};
    id_map_put(&catalog->stacks, id, stack);
    call_path_prepare(catalog->cache, variant->modules, variant->stack);
    call_path_prepare(catalog->cache, variant->modules, variant->holder_stack);
}

struct history *catalog_find(const struct catalog *catalog, const char *stutter_id)
{
    struct history *history = id_map_get(&catalog->histories, strtoull(stutter_id, NULL, 16));
    return history && !strcmp(history->id, stutter_id) ? history : NULL;
}

static void identify(struct catalog *catalog, struct stack_entry *stack)
{
    struct history new = {.index = catalog->histories.count, .stack = stack};
    new.kind = stutter_identify(stack->variant, catalog->cache, new.id);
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
    for (size_t i = 0; i < catalog->stacks.capacity; i++)
        if (catalog->stacks.slots[i].value)
            identify(catalog, catalog->stacks.slots[i].value);
}

const struct stack_entry *catalog_stack(const struct catalog *catalog, uint64_t stack_id)
{
    return id_map_get(&catalog->stacks, stack_id);
}

static void add_version(struct history *history, const struct version *version)
{
    size_t at = history->version_count;
    while (at > 0 && history->versions[at - 1] > version)
        at--;
    if (at > 0 && history->versions[at - 1] == version)
        return;
    history->versions = array_grow(history->versions, history->version_count, sizeof(void *));
    memmove(&history->versions[at + 1], &history->versions[at],
            (history->version_count++ - at) * sizeof(void *));
    history->versions[at] = version;
}

static void take_sighting(void *context, uint64_t stack_id, uint64_t version_id)
{
    struct catalog *catalog = context;
    const struct version *version = versions_get(&catalog->versions, version_id);
    if (!version)
        return;
    struct version_traits *traits = &catalog->traits[version - catalog->versions.items];
    const struct stack_entry *stack = catalog_stack(catalog, stack_id);
    traits->has_hiccups = true;
    if (stack) {
        traits->has_kind[stack->history->kind] = true;
        add_version(stack->history, version);
    }
}

/* The stack decides, because the id that it had then may have changed with new symbols. */
static void take_mark(void *context, const struct mark *mark)
{
    struct catalog *catalog = context;
    const struct stack_entry *stack = catalog_stack(catalog, mark->stack_id);
    if (!stack)
        return;
    struct history *history = stack->history;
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
    hiccup_set_free(&catalog->variants);
    symbol_cache_free(catalog->cache);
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

struct hiccup_sum catalog_slice_sum(const struct catalog *catalog, const struct stack_entry *stack,
                                    const struct hiccup_slice *slice)
{
    struct hiccup_sum sum = {.app = catalog->call->app.name, .stack_missing = "overflow"};
    if (stack)
        sum = catalog_stack_sum(catalog, stack);
    sum.count = slice->count;
    sum.lost_ns = slice->lost_ns;
    sum.worst_ns = slice->worst_ns;
    sum.version = slice->session->version.text;
    sum.session_id = slice->session->id;
    sum.scene = slice->names[DIMENSION_SCENE].text;
    sum.file = slice->file.text;
    return sum;
}

bool catalog_could_show(const struct catalog *catalog, const struct history *history,
                        const struct version *version)
{
    if (history->kind == STUTTER_UNNAMED) {
        for (size_t i = 0; i < history->version_count; i++)
            if (history->versions[i] == version)
                return true;
        return false;
    }
    const struct version_traits *traits = &catalog->traits[version - catalog->versions.items];
    const bool *has = traits->has_kind;
    if (!traits->has_hiccups || has[STUTTER_NAMED])
        return true;
    return history->kind == STUTTER_NO_STACK && (has[STUTTER_UNNAMED] || has[STUTTER_NO_STACK]);
}

static bool is_new(const struct catalog *catalog, const struct history *history)
{
    const struct versions *versions = &catalog->versions;
    if (!history->version_count || !versions->established_count)
        return false;
    const struct version *first = history->versions[0];
    size_t newest = versions->established_count - 1;
    if (!version_is_from(first, &versions->items[newest]) || (first->established && newest == 0))
        return false;
    const struct version *before = &versions->items[first->established ? newest - 1 : newest];
    return catalog_could_show(catalog, history, before);
}

/* The first established version that has it despite its mark, or NULL. */
static const struct version *regressed_in(const struct catalog *catalog,
                                          const struct history *history)
{
    const struct version *fixed = versions_find(&catalog->versions, history->resolved_in);
    for (size_t i = 0; fixed && i < history->version_count; i++)
        if (history->versions[i]->established && version_is_from(history->versions[i], fixed))
            return history->versions[i];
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

void history_add_versions_json(cJSON *json, const struct history *history)
{
    if (history->version_count == 0)
        return;
    size_t last = history->version_count - 1;
    while (history->versions[0]->established && !history->versions[last]->established)
        last--;
    json_add_known_text(json, "first_version", history->versions[0]->info.name.text);
    json_add_known_text(json, "last_version", history->versions[last]->info.name.text);
}
