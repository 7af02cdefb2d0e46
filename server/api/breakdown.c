#include "server/api/breakdown.h"

#include <string.h>

#include "common/compare/comparison.h"
#include "server/api/groups.h"
#include "server/api/routes.h"

/* The group of the values that are not ranked. */
#define OTHER_ID UINT64_MAX

struct breakdown {
    struct ranking keys[2];
    size_t key_count;
    struct groups rows; /* their parts are the cells */
    struct groups columns;
};

static struct name group_name(const struct ranking *key, const struct slice *slice)
{
    struct name name = slice_name(slice, key->dimension);
    return name.id == 0 || ranking_has(key, name.id) ? name : (struct name){OTHER_ID, ""};
}

static void take_slice(void *context, const struct slice *slice)
{
    struct breakdown *breakdown = context;
    struct group *row = groups_get(&breakdown->rows, group_name(&breakdown->keys[0], slice));
    figures_add(&row->figures, slice);
    if (breakdown->key_count == 1)
        return;
    struct name column = group_name(&breakdown->keys[1], slice);
    figures_add(&groups_get(&breakdown->columns, column)->figures, slice);
    figures_add(&groups_get(&row->parts, column)->figures, slice);
}

/* Adds the groups in the order of `key`, and with `cell_key` the parts of each. */
static void add_groups(cJSON *list, const struct groups *groups, const struct ranking *key,
                       const struct ranking *cell_key)
{
    for (size_t i = 0; i < key->count + 2; i++) {
        uint64_t id = i < key->count ? key->items[i]->name.id : i == key->count ? OTHER_ID : 0;
        const struct group *group = id_map_get(&groups->by_id, id);
        if (!group || !figures_have_activity(&group->figures))
            continue;
        cJSON *item = json_add_item(list);
        if (i < key->count)
            json_add_text(item, "value", group->name.text);
        else
            json_add_text(item, "rest", section_names[id ? SECTION_OTHER : SECTION_NONE]);
        figures_add_json(item, &group->figures);
        if (cell_key)
            add_groups(json_add_array(item, "cells"), &group->parts, cell_key, NULL);
    }
}

void breakdown_add_json(cJSON *json, const char *rows_key, const struct call *call,
                        const enum dimension *dimensions, size_t count)
{
    struct breakdown breakdown = {.key_count = count};
    enum scan_flags flags = SCAN_HISTOGRAMS;
    for (size_t i = 0; i < count; i++) {
        breakdown.keys[i].dimension = dimensions[i];
        if (dimensions[i] == DIMENSION_SCENE)
            flags |= SCAN_SCENES;
    }
    rankings_read(call, &call->filter, breakdown.keys, count, MAX_GROUPS);
    call->queries->each_slice(call->snapshot, &call->filter, flags, take_slice, &breakdown);

    const struct ranking *column_key = count == 2 ? &breakdown.keys[1] : NULL;
    add_groups(json_add_array(json, rows_key), &breakdown.rows, &breakdown.keys[0], column_key);
    if (column_key)
        add_groups(json_add_array(json, "columns"), &breakdown.columns, column_key, NULL);
    groups_free(&breakdown.rows);
    groups_free(&breakdown.columns);
    for (size_t i = 0; i < count; i++)
        ranking_free(&breakdown.keys[i]);
}

static const char *key_name(enum dimension dimension)
{
    return dimension == DIMENSION_VERSION ? "version" : dimension_names[dimension];
}

/* Reads a key up to a comma or the end, and moves past it. Returns DIMENSIONS for another word. */
static enum dimension read_key(const char **text)
{
    static const enum dimension keys[] = {DIMENSION_SCENE, DIMENSION_DEVICE, DIMENSION_GPU,
                                          DIMENSION_VERSION};
    const char *word = *text;
    size_t length = strcspn(word, ",");
    *text += length;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strlen(key_name(keys[i])) == length && !strncmp(word, key_name(keys[i]), length))
            return keys[i];
    return DIMENSIONS;
}

static cJSON *answer(struct call *call)
{
    const char *text = call_text(call, "by");
    if (!text)
        text = "";
    enum dimension dimensions[2] = {read_key(&text)};
    size_t count = 1;
    if (*text == ',') {
        text++;
        dimensions[count++] = read_key(&text);
    }
    if (*text || dimensions[0] == DIMENSIONS || dimensions[count - 1] == DIMENSIONS)
        return call_fail(call, 400,
                         "by must be scene, device, gpu or version, or two of them with a comma");

    cJSON *json = cJSON_CreateObject(), *by = json_add_array(json, "by");
    for (size_t i = 0; i < count; i++)
        json_add_text(by, NULL, key_name(dimensions[i]));
    breakdown_add_json(json, "rows", call, dimensions, count);
    return json;
}

void get_breakdown(struct request *request)
{
    call_serve(request, (const char *[]){"by", NULL}, answer);
}
