/* A stutter as text, JSON and folded stacks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/stutters/stutters.h"

char *stutter_describe(const struct stutter *stutter)
{
    if (stutter->path.culprit)
        return call_frame_describe(stutter->path.culprit);
    if (stutter->kind == STUTTER_UNEXPLAINED)
        return xstrdup("(no hiccup event tells these apart)");
    const char *reason = labels_top(&stutter->totals.stack_missing);
    return xprintf("%s%s%s(no stack%s%s)", *stutter->zone ? "zone " : "", stutter->zone,
                   *stutter->zone ? " " : "", reason ? ": " : "", reason ? reason : "");
}

static void add_missing(struct module_list *missing, const struct call_path *path)
{
    for (size_t i = 0; i < path->count; i++) {
        const struct call_frame *frame = &path->frames[i];
        const struct cached_module *module = frame->module;
        if (!module || module->level == SYMBOLS_LINES ||
            (!module->module.of_game && frame != path->culprit))
            continue;
        size_t at = 0;
        while (at < missing->count && missing->items[at] != module)
            at++;
        if (at == missing->count)
            missing->items[missing->count++] = module;
    }
}

void stutter_missing_symbols(const struct stutter *stutter, struct module_list *missing)
{
    missing->count = 0;
    add_missing(missing, &stutter->path);
    add_missing(missing, &stutter->holder);
}

static void add_text_or_null(cJSON *json, const char *key, const char *text)
{
    if (text && *text)
        json_add_text(json, key, text);
    else
        json_add(json, key, cJSON_CreateNull());
}

/* `frame` may be NULL. */
static void add_location(cJSON *json, const struct call_frame *frame)
{
    const struct code_location *location = frame ? frame->location : NULL;
    char *name = frame ? call_frame_name(frame) : NULL;
    add_text_or_null(json, "function", name);
    free(name);
    add_text_or_null(json, "file", location ? location->file : NULL);
    if (location && location->line)
        json_add_count(json, "line", location->line);
    else
        json_add(json, "line", cJSON_CreateNull());
}

static void add_stack(cJSON *json, const struct call_path *path)
{
    cJSON *stack = json_add(json, "stack", cJSON_CreateArray());
    for (size_t i = 0; i < path->count; i++) {
        const struct call_frame *frame = &path->frames[i];
        cJSON *item = json_add(stack, NULL, cJSON_CreateObject());
        add_location(item, frame);
        add_text_or_null(item, "module", frame->module ? frame->module->module.name : NULL);
        json_add_bool(item, "inlined", frame->inlined);
        json_add_bool(item, "of_game", frame->of_game);
    }
}

static void add_labels(cJSON *json, const char *key, const struct labels *labels)
{
    cJSON *list = json_add(json, key, cJSON_CreateArray());
    for (size_t i = 0; i < labels->count; i++)
        json_add_text(list, NULL, labels->items[i].text);
}

static void add_amounts(cJSON *json, const struct stutter *stutter)
{
    const struct stutter_totals *totals = &stutter->totals;
    json_add_count(json, "count", totals->count);
    json_add_ms(json, "lost_ms", totals->lost_ns);
    if (stutter->lacks_details) {
        json_add(json, "worst_ms", cJSON_CreateNull());
        json_add(json, "sessions", cJSON_CreateNull());
        return;
    }
    json_add_ms(json, "worst_ms", totals->worst_ns);
    json_add_count(json, "sessions", distinct_count(&totals->sessions) + totals->counted_sessions);
    if (totals->sessions.registers)
        json_add_bool(json, "sessions_estimated", true);
}

static void add_missing_symbols(cJSON *json, const struct stutter *stutter)
{
    struct module_list missing;
    stutter_missing_symbols(stutter, &missing);
    cJSON *list = missing.count ? json_add(json, "missing_symbols", cJSON_CreateArray()) : NULL;
    for (size_t i = 0; i < missing.count; i++) {
        cJSON *item = json_add(list, NULL, cJSON_CreateObject());
        json_add_text(item, "module", missing.items[i]->module.name);
        add_text_or_null(item, "build_id", missing.items[i]->module.id);
    }
}

void stutter_add_brief_json(cJSON *json, const struct stutter *stutter)
{
    json_add_text(json, "id", stutter->id);
    add_location(json, stutter->path.culprit);
    json_add_text(json, "cause", stutter->cause);
    json_add_text(json, "zone", *stutter->zone ? stutter->zone : NULL);
}

cJSON *stutter_json(const struct stutter *stutter)
{
    cJSON *json = cJSON_CreateObject();
    stutter_add_brief_json(json, stutter);
    add_amounts(json, stutter);
    json_add_text(json, "app", stutter->app);
    add_labels(json, "versions", &stutter->totals.versions);
    add_labels(json, "scenes", &stutter->totals.scenes);
    add_stack(json, &stutter->path);
    json_add_text(json, "stack_missing", labels_top(&stutter->totals.stack_missing));
    json_add_text(json, "waited_file", labels_top(&stutter->totals.files));
    if (stutter->holder_thread) {
        cJSON *holder = json_child(json, "holder");
        add_text_or_null(holder, "thread", stutter->holder_thread);
        add_location(holder, stutter->holder.culprit);
        add_stack(holder, &stutter->holder);
    }
    add_missing_symbols(json, stutter);
    return json;
}

struct folded {
    char *stack;
    uint64_t lost_ns;
};

/* Takes over `name`. */
static void add_folded_frame(struct buffer *stack, char *name)
{
    char *printable = text_printable(name);
    for (char *separator = printable; (separator = strchr(separator, ';'));)
        *separator = ':';
    buffer_printf(stack, "%s%s", stack->size ? ";" : "", printable);
    free(printable);
    free(name);
}

static char *fold(const struct stutter *stutter, const struct variant *variant,
                  struct symbol_cache *cache)
{
    struct call_path path = {0};
    if (variant)
        path = call_path_make(cache, variant->modules, variant->stack);
    struct buffer stack = {0};
    if (path.count == 0)
        add_folded_frame(&stack, xprintf("[%s]", stutter->cause));
    if (*stutter->zone)
        add_folded_frame(&stack, xstrdup(stutter->zone));
    for (size_t i = path.count; i-- > 0;)
        add_folded_frame(&stack, call_frame_name(&path.frames[i]));
    call_path_free(&path);
    return stack.data;
}

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const struct folded *)a)->stack, ((const struct folded *)b)->stack);
}

void stutter_add_folded(struct buffer *out, const struct stutter *stutter,
                        struct symbol_cache *cache)
{
    size_t count = (size_t)max_u64(stutter->variant_count, 1);
    struct folded *lines = xcalloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++) {
        const struct variant *variant = stutter->variant_count ? stutter->variants[i] : NULL;
        lines[i] = (struct folded){fold(stutter, variant, cache),
                                   variant ? variant->totals.lost_ns : stutter->totals.lost_ns};
    }
    qsort(lines, count, sizeof *lines, by_stack);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_stack(&lines[i], &lines[i + 1]) == 0)
            lines[i + 1].lost_ns = add_saturating(lines[i + 1].lost_ns, lines[i].lost_ns);
        else
            buffer_printf(out, "%s %" PRIu64 "\n", lines[i].stack,
                          max_u64(1, add_saturating(lines[i].lost_ns, NS_PER_MS / 2) / NS_PER_MS));
        free(lines[i].stack);
    }
    free(lines);
}
