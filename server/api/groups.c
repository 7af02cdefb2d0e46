#include "server/api/groups.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

struct group *groups_get(struct groups *groups, struct name name)
{
    struct group *group = id_map_get(&groups->by_id, name.id);
    if (group)
        return group;
    group = id_map_put(&groups->by_id, name.id, xcalloc(1, sizeof *group));
    group->name = name;
    groups->items = array_grow(groups->items, groups->count, sizeof(void *));
    return groups->items[groups->count++] = group;
}

struct group *groups_get_day(struct groups *groups, int32_t day)
{
    return groups_get(groups, (struct name){.id = (uint64_t)day});
}

static void free_group(void *item)
{
    struct group *group = item;
    figures_free(&group->figures);
    groups_free(&group->parts);
    free(group);
}

void groups_free(struct groups *groups)
{
    id_map_free(&groups->by_id, free_group);
    free(groups->items);
}

static int by_id(const void *a, const void *b)
{
    uint64_t x = (*(struct group *const *)a)->name.id, y = (*(struct group *const *)b)->name.id;
    return (x > y) - (x < y);
}

void groups_add_days_json(cJSON *json, struct groups *days)
{
    cJSON *list = json_add_array(json, "days");
    if (days->count > 0)
        qsort(days->items, days->count, sizeof(void *), by_id);
    for (size_t i = 0; i < days->count; i++) {
        cJSON *item = json_add_item(list);
        json_add_day(item, "day", (int32_t)days->items[i]->name.id);
        figures_add_json(item, &days->items[i]->figures);
    }
}

struct name slice_name(const struct slice *slice, enum dimension dimension)
{
    return dimension == DIMENSION_VERSION ? slice->session->version : slice->names[dimension];
}

struct ranking_list {
    struct ranking *items;
    size_t count;
};

static void rank_slice(void *context, const struct slice *slice)
{
    const struct ranking_list *list = context;
    for (struct ranking *ranking = list->items; ranking < list->items + list->count; ranking++) {
        struct name name = slice_name(slice, ranking->dimension);
        if (name.id == 0)
            continue;
        struct ranked *value = id_map_get(&ranking->by_id, name.id);
        if (!value) {
            value = id_map_put(&ranking->by_id, name.id, xcalloc(1, sizeof *value));
            value->name = name;
            ranking->items = array_grow(ranking->items, ranking->count, sizeof(void *));
            ranking->items[ranking->count++] = value;
        }
        value->played += slice->amounts.cell.sums[MEASURE_PLAYED_S];
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct ranked *x = *(struct ranked *const *)a, *y = *(struct ranked *const *)b;
    return x->played == y->played  ? strcmp(x->name.text, y->name.text)
           : x->played > y->played ? -1
                                   : 1;
}

static void keep_longest(struct ranking *ranking, size_t limit)
{
    if (ranking->count > 0)
        qsort(ranking->items, ranking->count, sizeof(void *), longest_first);
    while (ranking->count > limit)
        free(ranking->items[--ranking->count]);
    id_map_free(&ranking->by_id, NULL);
    for (size_t i = 0; i < ranking->count; i++)
        id_map_put(&ranking->by_id, ranking->items[i]->name.id, ranking->items[i]);
}

void rankings_read(const struct call *call, const struct filter *filter, struct ranking *rankings,
                   size_t count, size_t limit)
{
    enum scan_flags flags = 0;
    for (size_t i = 0; i < count; i++)
        if (rankings[i].dimension == DIMENSION_SCENE)
            flags = SCAN_SCENES;
    call->queries->each_slice(call->snapshot, filter, flags, rank_slice,
                              &(struct ranking_list){rankings, count});
    for (size_t i = 0; i < count; i++)
        keep_longest(&rankings[i], limit);
}

bool ranking_has(const struct ranking *ranking, uint64_t id)
{
    return id_map_get(&ranking->by_id, id) != NULL;
}

void ranking_free(struct ranking *ranking)
{
    id_map_free(&ranking->by_id, free);
    free(ranking->items);
}
