#include "server/api/examples.h"

#include <stdlib.h>
#include <string.h>

#include "server/api/summary.h"

#define MAX_EXAMPLES 10

struct example {
    uint64_t key; /* 0 in a free place */
    char *id;
    int64_t started_ms;
    char *version;
    char *device;
    char *gpu;
    uint64_t count;
    uint64_t lost_ns;
    uint64_t worst_ns;
};

struct examples {
    const struct catalog *catalog;
    const struct history *history;
    struct example items[MAX_EXAMPLES + 1]; /* the worst first, and then the latest session */
};

static int worst_first(const void *a, const void *b)
{
    const struct example *x = a, *y = b;
    if (!x->key || !y->key)
        return !x->key - !y->key;
    if (x->lost_ns != y->lost_ns)
        return x->lost_ns > y->lost_ns ? -1 : 1;
    return x->started_ms == y->started_ms  ? strcmp(x->id, y->id)
           : x->started_ms > y->started_ms ? -1
                                           : 1;
}

static void free_example(struct example *example)
{
    free(example->id);
    free(example->version);
    free(example->device);
    free(example->gpu);
    *example = (struct example){0};
}

/* Gives the latest session its place, and frees the last one. */
static void rank(struct examples *examples)
{
    qsort(examples->items, MAX_EXAMPLES + 1, sizeof *examples->items, worst_first);
    free_example(&examples->items[MAX_EXAMPLES]);
}

static void take_slice(void *context, const struct hiccup_slice *slice)
{
    struct examples *examples = context;
    const struct stack_entry *stack = catalog_stack(examples->catalog, slice->stack_id);
    if (!stack || stack->history != examples->history)
        return;
    const struct session_info *session = slice->session;
    struct example *example = &examples->items[MAX_EXAMPLES];
    if (example->key != session->key) {
        rank(examples);
        *example = (struct example){
            .key = session->key,
            .id = xstrdup(session->id),
            .started_ms = session->started_ms,
            .version = xstrdup(session->version.text),
        };
    }
    summary_keep_name(&example->device, slice->names[DIMENSION_DEVICE]);
    summary_keep_name(&example->gpu, slice->names[DIMENSION_GPU]);
    example->count += slice->count;
    example->lost_ns += slice->lost_ns;
    example->worst_ns = max_u64(example->worst_ns, slice->worst_ns);
}

void examples_add_json(cJSON *list, const struct catalog *catalog, const struct history *history)
{
    const struct call *call = catalog->call;
    struct examples examples = {.catalog = catalog, .history = history};
    struct mapping stacks = catalog_map_stacks(catalog, history);
    call->queries->each_top_hiccup_slice(call->snapshot, &call->filter, stacks.from, stacks.count,
                                         MAX_EXAMPLES, take_slice, &examples);
    mapping_free(&stacks);
    rank(&examples);

    for (struct example *example = examples.items; example->key; example++) {
        cJSON *item = json_add_item(list);
        json_add_text(item, "id", example->id);
        json_add_time(item, "started", example->started_ms);
        json_add_known_text(item, "version", example->version);
        json_add_text(item, "device", example->device);
        json_add_text(item, "gpu", example->gpu);
        json_add_count(item, "count", example->count);
        json_add_ms(item, "lost_ms", example->lost_ns);
        json_add_ms(item, "worst_ms", example->worst_ns);
        free_example(example);
    }
}
