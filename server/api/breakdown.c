#include "server/api/breakdown.h"

#include <stdlib.h>
#include <string.h>

#include "common/compare/comparison.h"
#include "server/api/figures.h"
#include "server/api/routes.h"
#include "server/api/table.h"

enum {
    ROWS,
    COLUMNS,
    CELLS,
    TABLES,
};

/* After the ranked values come the others together, and then the frames without a value. */
#define UNRANKED_GROUPS 2

static uint64_t id_at(const struct ranking *ranking, size_t place)
{
    return place < ranking->count    ? ranking->items[place]->names[0].id
           : place == ranking->count ? ID_OTHER
                                     : 0;
}

/* It is a cell of the row `*row`, unless that is NULL. Returns NULL if it has nothing to show. */
static cJSON *add_group(cJSON *list, const struct table *table, const struct ranking *ranking,
                        size_t place, const uint64_t *row)
{
    uint64_t id = id_at(ranking, place);
    const struct total *total = row ? table_find(table, *row, id) : table_find(table, id, 0);
    if (!total || !figures_have_activity(total))
        return NULL;
    cJSON *item = json_add_item(list);
    if (place < ranking->count)
        json_add_text(item, "value", ranking->items[place]->names[0].text);
    else
        json_add_text(item, "rest", section_names[id ? SECTION_OTHER : SECTION_NONE]);
    figures_add_json(item, total);
    return item;
}

static void add_groups(cJSON *list, const struct table *table, const struct ranking *ranking,
                       const uint64_t *row)
{
    for (size_t place = 0; place < ranking->count + UNRANKED_GROUPS; place++)
        add_group(list, table, ranking, place, row);
}

static void add_cells(cJSON *list, const struct table tables[TABLES],
                      const struct ranking rankings[2])
{
    for (size_t place = 0; place < rankings[ROWS].count + UNRANKED_GROUPS; place++) {
        cJSON *row = add_group(list, &tables[ROWS], &rankings[ROWS], place, NULL);
        uint64_t id = id_at(&rankings[ROWS], place);
        if (row)
            add_groups(json_add_array(row, "cells"), &tables[CELLS], &rankings[COLUMNS], &id);
    }
}

void breakdown_add_json(cJSON *json, const char *rows_key, const struct call *call,
                        const enum dimension *dimensions, size_t count)
{
    /* A game may have very many values, so they are ranked before any gets a histogram. */
    struct table played[2] = {0}, tables[TABLES] = {0};
    for (size_t i = 0; i < count; i++)
        played[i] = (struct table){GROUP_BY(key_of(dimensions[i]))};
    tables_read(call, &call->filter, played, count);

    struct ranking rankings[2] = {0};
    struct mapping mappings[2] = {0};
    struct group_key keys[2] = {0};
    for (size_t i = 0; i < count; i++) {
        rankings[i] = table_rank(&played[i], MAX_GROUPS);
        mapping_add(&mappings[i], 0, 0);
        for (size_t place = 0; place < rankings[i].count; place++)
            mapping_add(&mappings[i], id_at(&rankings[i], place), id_at(&rankings[i], place));
        keys[i] = mapping_key(&mappings[i], dimensions[i], ID_OTHER);
        tables[i] = (struct table){.grouping.flags = TOTAL_FIGURES, GROUP_BY(keys[i])};
    }
    tables[CELLS] = (struct table){.grouping.flags = TOTAL_FIGURES, GROUP_BY(keys[0], keys[1])};
    tables_read(call, &call->filter, tables, count == 2 ? TABLES : 1);

    if (count == 2) {
        add_cells(json_add_array(json, rows_key), tables, rankings);
        add_groups(json_add_array(json, "columns"), &tables[COLUMNS], &rankings[COLUMNS], NULL);
    } else {
        add_groups(json_add_array(json, rows_key), &tables[ROWS], &rankings[ROWS], NULL);
    }
    for (size_t i = 0; i < count; i++) {
        mapping_free(&mappings[i]);
        free(rankings[i].items);
    }
    tables_free(tables, TABLES);
    tables_free(played, count);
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
    call_serve(request, PARAMETERS(FILTERS, "by"), answer);
}
