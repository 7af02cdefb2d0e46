#include "server/rollups/totals.h"

#include <stdlib.h>

#include "common/base/array.h"

void totals_begin(struct totals *totals, const struct grouping *grouping)
{
    *totals = (struct totals){.grouping = grouping};
    for (size_t key = 0; key < grouping->key_count; key++) {
        const struct group_key *mapped = &grouping->keys[key];
        for (size_t i = 0; i < mapped->count; i++)
            id_map_put(&totals->mappings[key], mapped->from[i], (void *)&mapped->to[i]);
    }
}

uint64_t totals_map(const struct totals *totals, size_t key, uint64_t id)
{
    const struct group_key *mapped = &totals->grouping->keys[key];
    if (!mapped->is_mapped)
        return id;
    const uint64_t *to = id_map_get(&totals->mappings[key], id);
    return to ? *to : mapped->otherwise;
}

/* Returns the row, or else NULL and the place for it in `by_ids`. */
static struct totals_row *find_row(const struct totals *totals, const struct name *names,
                                   uint64_t *place)
{
    _Static_assert(MAX_GROUP_KEYS == 2, "a row is found by two ids");
    for (*place = names[0].id * UINT64_C(0xff51afd7ed558ccd) + names[1].id;; ++*place) {
        struct totals_row *row = id_map_get(&totals->by_ids, *place);
        if (!row ||
            (row->total.names[0].id == names[0].id && row->total.names[1].id == names[1].id))
            return row;
    }
}

struct totals_row *totals_row(struct totals *totals, const struct name names[MAX_GROUP_KEYS])
{
    uint64_t place;
    struct totals_row *row = find_row(totals, names, &place);
    if (row)
        return row;
    row = id_map_put(&totals->by_ids, place, xcalloc(1, sizeof *row));
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++) {
        const char *text = names[i].text;
        row->total.names[i] = (struct name){names[i].id, text && *text ? xstrdup(text) : NULL};
    }
    totals->rows = array_grow(totals->rows, totals->count, sizeof(void *));
    return totals->rows[totals->count++] = row;
}

static void free_row(struct totals_row *row)
{
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        free((char *)row->total.names[i].text);
    free(row->total.cell.frames.counts);
    distinct_free(&row->players);
    free(row);
}

static int heaviest_first(const void *a, const void *b, void *measure)
{
    uint64_t x = (*(struct totals_row *const *)a)->total.cell.sums[*(enum measure *)measure];
    uint64_t y = (*(struct totals_row *const *)b)->total.cell.sums[*(enum measure *)measure];
    return (x < y) - (x > y);
}

static void keep_heaviest(struct totals *totals)
{
    if (totals->count <= totals->grouping->limit)
        return;
    enum measure weight = totals->grouping->of_hiccups ? MEASURE_LOST_MS : MEASURE_PLAYED_S;
    qsort_r(totals->rows, totals->count, sizeof(void *), heaviest_first, &weight);
    while (totals->count > totals->grouping->limit)
        free_row(totals->rows[--totals->count]);
    id_map_free(&totals->by_ids, NULL);
    for (size_t i = 0; i < totals->count; i++) {
        uint64_t place;
        find_row(totals, totals->rows[i]->total.names, &place);
        id_map_put(&totals->by_ids, place, totals->rows[i]);
    }
}

void totals_trim(struct totals *totals)
{
    if (totals->count / 2 >= totals->grouping->limit)
        keep_heaviest(totals);
}

static void close_session(const struct totals *totals, struct totals_row *row)
{
    if (!row->session)
        return;
    if (totals->grouping->of_hiccups)
        row->total.sessions.all++;
    else
        session_counts_add_share(&row->total.sessions, &row->share);
    row->share = (struct share){0};
}

static struct name session_name(const struct session_info *session, enum dimension dimension)
{
    return dimension == KEY_POOL      ? (struct name){session_pool(session->id), NULL}
           : dimension == KEY_SESSION ? (struct name){session->key, session->id}
                                      : session->version;
}

struct name slice_name(const struct slice *slice, enum dimension dimension)
{
    return dimension < SLICE_DIMENSIONS ? slice->names[dimension]
           : dimension == KEY_DAY       ? (struct name){(uint64_t)slice->day, NULL}
                                        : session_name(slice->session, dimension);
}

struct name hiccup_slice_name(const struct hiccup_slice *slice, enum dimension dimension)
{
    return dimension < HICCUP_DIMENSIONS  ? slice->names[dimension]
           : dimension == DIMENSION_FILE  ? slice->file
           : dimension == DIMENSION_STACK ? (struct name){slice->stack_id, NULL}
           : dimension == KEY_DAY         ? (struct name){(uint64_t)slice->day, NULL}
                                          : session_name(slice->session, dimension);
}

/* Maps the names. Returns NULL if the slice is dropped. */
static struct totals_row *row_of_session(struct totals *totals, struct name *names,
                                         const struct session_info *session)
{
    const struct grouping *grouping = totals->grouping;
    for (size_t i = 0; i < grouping->key_count; i++) {
        if (grouping->keys[i].is_mapped)
            names[i] = (struct name){totals_map(totals, i, names[i].id), NULL};
        if (names[i].id == ID_DROPPED)
            return NULL;
    }
    totals_trim(totals);
    struct totals_row *row = totals_row(totals, names);
    if (row->session != session->key) {
        close_session(totals, row);
        row->session = session->key;
        if (grouping->flags & TOTAL_PLAYERS)
            distinct_add(&row->players, session->player);
    }
    return row;
}

static void add_slice(struct totals *totals, const struct slice *slice)
{
    struct name names[MAX_GROUP_KEYS] = {0};
    for (size_t i = 0; i < totals->grouping->key_count; i++)
        names[i] = slice_name(slice, totals->grouping->keys[i].dimension);
    struct totals_row *row = row_of_session(totals, names, slice->session);
    if (!row)
        return;
    struct cell cell = slice->amounts.cell;
    if (!(totals->grouping->flags & TOTAL_HISTOGRAMS))
        cell.frames.slot_count = 0;
    cell_add(&row->total.cell, &cell);
    row->total.worst_ns = max_u64(row->total.worst_ns, slice->amounts.worst_ns);
    struct share share = share_of(&slice->amounts);
    share_add(&row->share, &share);
}

static void add_hiccup_slice(struct totals *totals, const struct hiccup_slice *slice)
{
    struct name names[MAX_GROUP_KEYS] = {0};
    for (size_t i = 0; i < totals->grouping->key_count; i++)
        names[i] = hiccup_slice_name(slice, totals->grouping->keys[i].dimension);
    struct totals_row *row = row_of_session(totals, names, slice->session);
    if (!row)
        return;
    cell_add_hiccups(&row->total.cell,
                     &(struct hiccup_sum){.count = slice->count, .lost_ns = slice->lost_ns});
    row->total.worst_ns = max_u64(row->total.worst_ns, slice->worst_ns);
}

static const char *text_of(const struct group_key *key, struct name name,
                           const struct name_source *names)
{
    if (name.text)
        return name.text;
    bool has_text = name.id && !key->is_mapped && key->dimension != DIMENSION_STACK &&
                    (key->dimension < DIMENSIONS || key->dimension == KEY_SESSION);
    return has_text ? names->text_of(names->context, name.id) : "";
}

void totals_finish(struct totals *totals, const struct name_source *names)
{
    const struct grouping *grouping = totals->grouping;
    keep_heaviest(totals);
    for (size_t i = 0; i < totals->count; i++) {
        struct totals_row *row = totals->rows[i];
        close_session(totals, row);
        struct total total = row->total;
        total.players += distinct_count(&row->players);
        total.players_estimated |= row->players.registers != NULL;
        for (size_t key = 0; key < MAX_GROUP_KEYS; key++)
            total.names[key].text = text_of(&grouping->keys[key], total.names[key], names);
        grouping->take(grouping->context, &total);
        free_row(row);
    }
    free(totals->rows);
    id_map_free(&totals->by_ids, NULL);
    for (size_t key = 0; key < MAX_GROUP_KEYS; key++)
        id_map_free(&totals->mappings[key], NULL);
}

bool grouping_has(const struct grouping *grouping, enum dimension dimension)
{
    for (size_t i = 0; i < grouping->key_count; i++)
        if (grouping->keys[i].dimension == dimension)
            return true;
    return false;
}

void totals_scans_add(struct totals_scans *scans, struct totals *totals,
                      const struct filter *filter)
{
    const struct grouping *grouping = totals->grouping;
    bool is_split = filter->names[DIMENSION_SCENE] || grouping_has(grouping, DIMENSION_SCENE);
    struct totals_scan *scan = grouping->of_hiccups ? &scans->hiccups : &scans->windows[is_split];
    scan->totals = array_grow(scan->totals, scan->count, sizeof(void *));
    scan->totals[scan->count++] = totals;
    if (is_split)
        scan->flags |= SCAN_SCENES;
    if (grouping->flags & TOTAL_HISTOGRAMS)
        scan->flags |= SCAN_HISTOGRAMS;
    for (enum dimension other = HICCUP_DIMENSIONS; other < SLICE_DIMENSIONS; other++)
        if (grouping_has(grouping, other))
            scan->flags |= SCAN_ALL_NAMES;
}

void totals_scans_free(struct totals_scans *scans)
{
    for (size_t i = 0; i < COUNT_OF(scans->windows); i++)
        free(scans->windows[i].totals);
    free(scans->hiccups.totals);
}

void totals_scan_slice(void *scan, const struct slice *slice)
{
    const struct totals_scan *fed = scan;
    for (size_t i = 0; i < fed->count; i++)
        add_slice(fed->totals[i], slice);
}

void totals_scan_hiccup_slice(void *scan, const struct hiccup_slice *slice)
{
    const struct totals_scan *fed = scan;
    for (size_t i = 0; i < fed->count; i++)
        add_hiccup_slice(fed->totals[i], slice);
}
