#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "server/rollups/amounts.h"
#include "server/rollups/block_format.h"

/* Returns NULL if none has the filter's keys and those. */
static const struct rollup *find_rollup(const struct block_filter *filter, bool of_hiccups,
                                        unsigned keys)
{
    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        if (filter->names[i])
            keys |= KEY_BIT(i);
    enum slice_source source = of_hiccups                        ? SOURCE_HICCUPS
                               : keys & KEY_BIT(DIMENSION_SCENE) ? SOURCE_SPLIT
                                                                 : SOURCE_WHOLE;
    for (const struct rollup *rollup = rollups; rollup < rollups + ROLLUPS; rollup++)
        if (rollup->source == source && !(keys & ~rollup->keys))
            return rollup;
    return NULL;
}

static const struct rollup *rollup_for(const struct block_filter *filter,
                                       const struct grouping *grouping)
{
    unsigned keys = 0;
    for (size_t i = 0; i < grouping->key_count; i++)
        keys |= KEY_BIT(grouping->keys[i].dimension);
    return find_rollup(filter, grouping->of_hiccups, keys);
}

bool block_can_add_up(const struct block_filter *filter, const struct grouping *grouping)
{
    return rollup_for(filter, grouping) != NULL;
}

/* Where a row lies in its rollup's columns. In the heads, that is what follows the sizes. */
struct row {
    uint64_t group[MAX_GROUP_KEYS]; /* the ids of the total that it belongs to */
    struct extent {
        size_t start;
        size_t size;
    } extents[COLUMNS];
};

/* Some of a block's sessions, by their numbers. */
struct members {
    uint16_t numbers[BLOCK_MAX_SESSIONS];
    size_t count;
    bool has[BLOCK_MAX_SESSIONS];
    struct share *shares; /* by number; NULL until they are needed */
};

/* Reads one rollup of one block, and each of its parts only once it is needed. */
struct reader {
    const struct block *block;
    const struct block_filter *filter;
    const struct rollup *rollup;
    bool damaged;

    struct buffer columns[COLUMNS];
    struct buffer players;
    struct varints heads; /* what is left of them */
    size_t ends[COLUMNS]; /* of the latest row */
    uint64_t ids[KEYS];   /* of the latest row */
    struct members members;
};

static const struct buffer *part(const struct reader *reader, unsigned number, struct buffer *bytes)
{
    if (!bytes->data) {
        reader->block->read(reader->block->context, number, bytes);
        buffer_add_text(bytes, "");
    }
    return bytes;
}

static struct varints whole_column(struct reader *reader, enum column column)
{
    return varints_of(part(reader, part_of(reader->rollup, column), &reader->columns[column]));
}

static struct varints column_of(struct reader *reader, const struct row *row, enum column column)
{
    struct varints all = whole_column(reader, column);
    varints_take(&all, row->extents[column].start);
    struct varints own = varints_take(&all, row->extents[column].size);
    reader->damaged |= all.damaged;
    return own;
}

static void reader_begin(struct reader *reader, const struct block *block,
                         const struct block_filter *filter, const struct rollup *rollup)
{
    *reader = (struct reader){.block = block, .filter = filter, .rollup = rollup};
    reader->heads = whole_column(reader, COLUMN_HEADS);
    reader->damaged = block->sessions > BLOCK_MAX_SESSIONS;
}

static void reader_end(struct reader *reader)
{
    if (reader->damaged || reader->heads.damaged)
        reader->block->fail(reader->block->context);
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_free(&reader->columns[i]);
    buffer_free(&reader->players);
    free(reader->members.shares);
}

static bool is_kept(const struct block_filter *filter, const uint64_t ids[KEYS])
{
    if (filter->version && filter->version != ids[DIMENSION_VERSION])
        return false;
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        if (filter->names[i] && filter->names[i] != ids[i])
            return false;
    return (int64_t)ids[KEY_DAY] >= filter->first_day && (int64_t)ids[KEY_DAY] <= filter->last_day;
}

/* Moves to the next row that the filter keeps. */
static bool next_row(struct reader *reader, struct row *row)
{
    struct varints *heads = &reader->heads;
    while (heads->left > 0 && !reader->damaged) {
        for (unsigned keys = reader->rollup->keys; keys; keys &= keys - 1)
            reader->ids[__builtin_ctz(keys)] = varint_get(heads);
        for (size_t i = COLUMN_HEADS + 1; i < COLUMNS; i++) {
            row->extents[i] = (struct extent){reader->ends[i], (size_t)varint_get(heads)};
            reader->ends[i] += row->extents[i].size;
        }
        size_t size = varints_take(heads, varint_get(heads)).left;
        row->extents[COLUMN_HEADS] =
            (struct extent){reader->columns[COLUMN_HEADS].size - heads->left - size, size};
        if (is_kept(reader->filter, reader->ids))
            return true;
    }
    return false;
}

static struct share read_share(const struct reader *reader, struct varints *shares)
{
    struct share share = {.lost = varint_get(shares)};
    if (reader->rollup->source != SOURCE_HICCUPS) {
        share.played = varint_get(shares);
        share.hiccups = varint_get(shares);
        share.frames = varint_get(shares);
        share.frames_total = varint_get(shares);
        share.flags = (enum share_flags)varint_get(shares);
    }
    return share;
}

static void add_members(struct reader *reader, const struct row *row, bool with_shares)
{
    struct members *members = &reader->members;
    struct varints steps = column_of(reader, row, COLUMN_MEMBERS), shares = {0};
    if (with_shares)
        shares = column_of(reader, row, COLUMN_SHARES);
    if (with_shares && !members->shares)
        members->shares = xcalloc(reader->block->sessions, sizeof *members->shares);
    for (uint64_t number = 0; steps.left > 0;) {
        number += varint_get(&steps);
        if (number >= reader->block->sessions) {
            reader->damaged = true;
            return;
        }
        if (!members->has[number])
            members->numbers[members->count++] = (uint16_t)number;
        members->has[number] = true;
        if (with_shares) {
            struct share share = read_share(reader, &shares);
            share_add(&members->shares[number], &share);
        }
    }
    reader->damaged |= steps.damaged || shares.damaged;
}

static void clear_members(struct members *members)
{
    for (; members->count > 0; members->count--) {
        uint16_t number = members->numbers[members->count - 1];
        members->has[number] = false;
        if (members->shares)
            members->shares[number] = (struct share){0};
    }
}

static void add_players(struct reader *reader, struct distinct *players)
{
    const struct buffer *all = part(reader, PART_PLAYERS, &reader->players);
    reader->damaged |= all->size != reader->block->sessions * sizeof(uint64_t);
    for (size_t i = 0; i < reader->members.count && !reader->damaged; i++) {
        uint64_t key;
        memcpy(&key, all->data + reader->members.numbers[i] * sizeof key, sizeof key);
        distinct_add_key(players, le64toh(key));
    }
}

/* Adds a row's sums to a total, and returns its counts of sessions. */
static struct session_counts add_sums(struct reader *reader, const struct row *row,
                                      bool with_histogram, struct total *total)
{
    struct varints head = column_of(reader, row, COLUMN_HEADS);
    struct session_counts counts = {.all = varint_get(&head)};
    if (reader->rollup->source == SOURCE_HICCUPS) {
        total->cell.sums[MEASURE_HICCUPS] += varint_get(&head) * MEASURE_ONE;
        total->cell.sums[MEASURE_LOST_MS] += varint_get(&head);
        total->worst_ns = max_u64(total->worst_ns, varint_get(&head));
        reader->damaged |= head.damaged;
        return counts;
    }
    counts.with_frames = varint_get(&head);
    counts.with_hiccups = varint_get(&head);
    counts.slow = varint_get(&head);
    counts.uncovered_frames = varint_get(&head);
    counts.uncovered_frames_if_started = varint_get(&head);

    struct varints packed = with_histogram ? column_of(reader, row, COLUMN_HISTOGRAMS) : head;
    struct amounts amounts;
    uint64_t histogram[HISTOGRAM_SLOTS];
    reader->damaged |=
        head.damaged || !amounts_unpack(&amounts, histogram, packed.bytes, packed.left);
    if (!reader->damaged) {
        cell_add(&total->cell, &amounts.cell);
        total->worst_ns = max_u64(total->worst_ns, amounts.worst_ns);
    }
    return counts;
}

/* Adds all of the block's rows that belong to one total. */
static void add_group(struct reader *reader, const struct row *rows, size_t count,
                      struct totals *totals)
{
    enum total_flags flags = totals->grouping->flags;
    totals_trim(totals);
    struct totals_row *sum =
        totals_row(totals, (struct name[]){{.id = rows->group[0]}, {.id = rows->group[1]}});
    struct session_counts *sessions = &sum->total.sessions;

    /* A row knows its own counts, but a session may be in several rows. */
    bool recounts = (flags & TOTAL_SESSIONS) && count > 1;
    bool with_shares =
        recounts && reader->rollup->source != SOURCE_HICCUPS && !(flags & TOTAL_ONLY_SESSION_COUNT);
    for (size_t i = 0; i < count; i++) {
        struct session_counts own =
            add_sums(reader, &rows[i], flags & TOTAL_HISTOGRAMS, &sum->total);
        if ((flags & TOTAL_SESSIONS) && !recounts)
            session_counts_add(sessions, &own);
        if (recounts || (flags & TOTAL_PLAYERS))
            add_members(reader, &rows[i], with_shares);
    }
    struct members *members = &reader->members;
    for (size_t i = 0; with_shares && i < members->count; i++)
        session_counts_add_share(sessions, &members->shares[members->numbers[i]]);
    if (recounts && !with_shares)
        sessions->all += members->count;
    if (flags & TOTAL_PLAYERS)
        add_players(reader, &sum->players);
    clear_members(members);
}

/* Returns false if the row is dropped. */
static bool find_group(const struct reader *reader, const struct totals *totals, struct row *row)
{
    for (size_t i = 0; i < totals->grouping->key_count; i++) {
        row->group[i] = totals_map(totals, i, reader->ids[totals->grouping->keys[i].dimension]);
        if (row->group[i] == ID_DROPPED)
            return false;
    }
    return true;
}

static int by_group(const void *a, const void *b)
{
    const uint64_t *x = ((const struct row *)a)->group, *y = ((const struct row *)b)->group;
    size_t key = x[0] == y[0];
    return (x[key] > y[key]) - (x[key] < y[key]);
}

void block_add_up(const struct block *block, const struct block_filter *filter,
                  struct totals *totals)
{
    struct reader reader;
    reader_begin(&reader, block, filter, rollup_for(filter, totals->grouping));
    struct row row = {0}, *rows = NULL;
    size_t count = 0;
    while (next_row(&reader, &row)) {
        if (!find_group(&reader, totals, &row))
            continue;
        if (totals->grouping->flags & (TOTAL_SESSIONS | TOTAL_PLAYERS)) {
            rows = array_grow(rows, count, sizeof row);
            rows[count++] = row;
        } else {
            add_group(&reader, &row, 1, totals);
        }
    }
    if (count > 0)
        qsort(rows, count, sizeof row, by_group);
    for (size_t first = 0, end = 0; first < count && !reader.damaged; first = end) {
        while (end < count && by_group(&rows[first], &rows[end]) == 0)
            end++;
        add_group(&reader, &rows[first], end - first, totals);
    }
    free(rows);
    reader_end(&reader);
}

void block_rank(const struct block *block, const struct block_filter *filter,
                const struct id_map *stacks, struct top *top)
{
    struct reader reader;
    reader_begin(&reader, block, filter, find_rollup(filter, stacks != NULL, 0));
    for (struct row row; next_row(&reader, &row);)
        if (!stacks || id_map_get(stacks, reader.ids[DIMENSION_STACK]))
            add_members(&reader, &row, true);

    const struct members *members = &reader.members;
    struct buffer bytes = {0};
    if (members->count > 0) {
        struct varints sessions = varints_of(part(&reader, PART_SESSIONS, &bytes));
        for (size_t number = 0; number < block->sessions; number++) {
            uint64_t key = varint_get(&sessions);
            int64_t started_ms = (int64_t)varint_get(&sessions);
            if (members->has[number])
                top_offer(top, key, started_ms, &members->shares[number]);
        }
        reader.damaged |= sessions.damaged;
    }
    buffer_free(&bytes);
    reader_end(&reader);
}
