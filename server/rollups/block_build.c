#include <endian.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "server/rollups/amounts.h"
#include "server/rollups/block_format.h"

#define SCENE KEY_BIT(DIMENSION_SCENE)
#define DEVICE KEY_BIT(DIMENSION_DEVICE)
#define GPU KEY_BIT(DIMENSION_GPU)
#define CPU KEY_BIT(DIMENSION_CPU)
#define RATE KEY_BIT(DIMENSION_SAMPLE_RATE)
#define FILE_NAME KEY_BIT(DIMENSION_FILE)
#define POOL KEY_BIT(KEY_POOL)
#define METHOD                                                  \
    (KEY_BIT(DIMENSION_THRESHOLD) | KEY_BIT(DIMENSION_SOURCE) | \
     KEY_BIT(DIMENSION_CPU_TIME_SOURCE) | KEY_BIT(DIMENSION_PRESENT_TIME_SOURCE))
#define ALWAYS (KEY_BIT(DIMENSION_VERSION) | KEY_BIT(KEY_DAY))

#define WINDOWS(keys) ((keys)&SCENE ? SOURCE_SPLIT : SOURCE_WHOLE), (keys) | ALWAYS
#define HICCUPS(keys) SOURCE_HICCUPS, (keys) | ALWAYS | KEY_BIT(DIMENSION_STACK)

const struct rollup rollups[ROLLUPS] = {
    {WINDOWS(RATE)},
    {WINDOWS(RATE | DEVICE)},
    {WINDOWS(RATE | GPU)},
    {WINDOWS(RATE | DEVICE | GPU)},
    {WINDOWS(RATE | SCENE)},
    {WINDOWS(RATE | SCENE | DEVICE)},
    {WINDOWS(RATE | SCENE | GPU)},
    {WINDOWS(RATE | SCENE | DEVICE | GPU)},
    {HICCUPS(0)},
    {HICCUPS(FILE_NAME)},
    {HICCUPS(SCENE)},
    {HICCUPS(DEVICE)},
    {HICCUPS(GPU)},
    {HICCUPS(FILE_NAME | SCENE)},
    {HICCUPS(FILE_NAME | DEVICE | GPU)},
    {HICCUPS(FILE_NAME | SCENE | DEVICE | GPU)},

    /* The rest are for comparisons. */
    {WINDOWS(METHOD)},
    {WINDOWS(CPU)},
    {WINDOWS(POOL)},
    {WINDOWS(POOL | SCENE)},
    {WINDOWS(POOL | DEVICE | GPU | CPU | METHOD)},
    {HICCUPS(POOL)},
    {HICCUPS(POOL | DEVICE | GPU)},
};

/* One slice. */
struct entry {
    uint64_t ids[KEY_SESSION];
    uint32_t session; /* its number in the block */
    uint32_t size;    /* of its packed amounts */
    size_t offset;    /* of those in the builder's */
};

struct block_builder {
    struct buffer sessions;
    struct buffer players;
    uint32_t session_count;
    struct entries {
        struct entry *items;
        size_t count;
    } entries[SOURCES];
    struct buffer amounts;
    size_t made; /* of the rollups */
};

struct block_builder *block_builder_new(void)
{
    return xcalloc(1, sizeof(struct block_builder));
}

void block_builder_free(struct block_builder *builder)
{
    if (!builder)
        return;
    buffer_free(&builder->sessions);
    buffer_free(&builder->players);
    for (size_t i = 0; i < SOURCES; i++)
        free(builder->entries[i].items);
    buffer_free(&builder->amounts);
    free(builder);
}

void block_builder_add_session(struct block_builder *builder, const struct session_info *session)
{
    varint_add(&builder->sessions, session->key);
    varint_add(&builder->sessions, (uint64_t)session->started_ms);
    uint64_t player = htole64(hash_set_key(session->player));
    buffer_add(&builder->players, &player, sizeof player);
    builder->session_count++;
}

static void add_amounts(struct buffer *buffer, const struct amounts *amounts)
{
    uint8_t bytes[PACKED_MAX_SIZE];
    buffer_add(buffer, bytes, amounts_pack(amounts, bytes));
}

static struct entry *add_entry(struct block_builder *builder, enum slice_source source,
                               const struct amounts *amounts)
{
    struct entries *entries = &builder->entries[source];
    size_t offset = builder->amounts.size;
    add_amounts(&builder->amounts, amounts);
    entries->items = array_grow(entries->items, entries->count, sizeof *entries->items);
    entries->items[entries->count] = (struct entry){
        .session = builder->session_count - 1,
        .size = (uint32_t)(builder->amounts.size - offset),
        .offset = offset,
    };
    return &entries->items[entries->count++];
}

static void add_slice(struct block_builder *builder, enum slice_source source,
                      const struct slice *slice)
{
    struct entry *entry = add_entry(builder, source, &slice->amounts);
    for (enum dimension i = 0; i < KEY_SESSION; i++)
        entry->ids[i] = slice_name(slice, i).id;
}

void block_builder_add_whole(void *builder, const struct slice *slice)
{
    add_slice(builder, SOURCE_WHOLE, slice);
}

void block_builder_add_split(void *builder, const struct slice *slice)
{
    add_slice(builder, SOURCE_SPLIT, slice);
}

void block_builder_add_hiccups(void *builder, const struct hiccup_slice *slice)
{
    struct amounts amounts = {.worst_ns = slice->worst_ns};
    cell_add_hiccups(&amounts.cell,
                     &(struct hiccup_sum){.count = slice->count, .lost_ns = slice->lost_ns});
    struct entry *entry = add_entry(builder, SOURCE_HICCUPS, &amounts);
    for (enum dimension i = 0; i < KEY_SESSION; i++)
        entry->ids[i] = hiccup_slice_name(slice, i).id;
}

static int by_keys(const struct entry *a, const struct entry *b, unsigned keys)
{
    for (; keys; keys &= keys - 1) {
        int key = __builtin_ctz(keys);
        if (a->ids[key] != b->ids[key])
            return a->ids[key] < b->ids[key] ? -1 : 1;
    }
    return 0;
}

static int by_keys_and_session(const void *a, const void *b, void *rollup)
{
    const struct entry *x = a, *y = b;
    int order = by_keys(x, y, ((const struct rollup *)rollup)->keys);
    return order ? order : (x->session > y->session) - (x->session < y->session);
}

static void add_numbers(struct buffer *buffer, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        varint_add(buffer, numbers[i]);
}

#define ADD_NUMBERS(buffer, ...)                   \
    add_numbers(buffer, (uint64_t[]){__VA_ARGS__}, \
                sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Adds up one row's entries, and lists its sessions in the two columns for that. */
static void add_members(const struct block_builder *builder, bool of_hiccups, struct entries row,
                        struct buffer columns[COLUMNS], struct amounts *sum,
                        struct session_counts *counts)
{
    struct share share = {0};
    uint32_t previous = 0;
    for (const struct entry *entry = row.items; entry < row.items + row.count; entry++) {
        struct amounts amounts;
        uint64_t histogram[HISTOGRAM_SLOTS];
        amounts_unpack(&amounts, histogram, (const uint8_t *)builder->amounts.data + entry->offset,
                       entry->size);
        amounts_add(sum, &amounts);
        struct share more = share_of(&amounts);
        share_add(&share, &more);
        if (entry + 1 < row.items + row.count && entry[1].session == entry->session)
            continue;

        session_counts_add_share(counts, &share);
        varint_add(&columns[COLUMN_MEMBERS], entry->session - previous);
        varint_add(&columns[COLUMN_SHARES], share.lost);
        if (!of_hiccups)
            ADD_NUMBERS(&columns[COLUMN_SHARES], share.played, share.hiccups, share.frames,
                        share.frames_total, share.flags);
        previous = entry->session;
        share = (struct share){0};
    }
}

static void add_row(const struct block_builder *builder, const struct rollup *rollup,
                    struct entries row, struct buffer columns[COLUMNS])
{
    size_t starts[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        starts[i] = columns[i].size;
    struct amounts sum = {0};
    struct session_counts counts = {0};
    add_members(builder, rollup->source == SOURCE_HICCUPS, row, columns, &sum, &counts);

    struct buffer rest = {0};
    if (rollup->source == SOURCE_HICCUPS) {
        ADD_NUMBERS(&rest, counts.all, sum.cell.sums[MEASURE_HICCUPS] / MEASURE_ONE,
                    sum.cell.sums[MEASURE_LOST_MS], sum.worst_ns);
    } else {
        add_amounts(&columns[COLUMN_HISTOGRAMS], &sum);
        ADD_NUMBERS(&rest, counts.all, counts.with_frames, counts.with_hiccups, counts.slow,
                    counts.uncovered_frames, counts.uncovered_frames_if_started);
        sum.cell.frames.slot_count = 0;
        add_amounts(&rest, &sum);
    }
    free(sum.cell.frames.counts);

    struct buffer *heads = &columns[COLUMN_HEADS];
    for (unsigned keys = rollup->keys; keys; keys &= keys - 1)
        varint_add(heads, row.items->ids[__builtin_ctz(keys)]);
    for (size_t i = COLUMN_HEADS + 1; i < COLUMNS; i++)
        varint_add(heads, columns[i].size - starts[i]);
    varint_add(heads, rest.size);
    buffer_add(heads, rest.data, rest.size);
    buffer_free(&rest);
}

/* Returns the size of its columns. */
static size_t make_rollup(struct block_builder *builder, const struct rollup *rollup,
                          struct buffer columns[COLUMNS])
{
    const struct entries *entries = &builder->entries[rollup->source];
    if (entries->count > 0)
        qsort_r(entries->items, entries->count, sizeof *entries->items, by_keys_and_session,
                (void *)rollup);
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        while (end < entries->count &&
               by_keys(&entries->items[first], &entries->items[end], rollup->keys) == 0)
            end++;
        add_row(builder, rollup, (struct entries){&entries->items[first], end - first}, columns);
    }
    size_t size = 0;
    for (size_t i = 0; i < COLUMNS; i++) {
        buffer_add_text(&columns[i], ""); /* An empty one is a part too. */
        size += columns[i].size;
    }
    return size;
}

bool block_builder_make(struct block_builder *builder, struct buffer parts[BLOCK_PARTS],
                        size_t bytes)
{
    if (builder->made == 0) {
        buffer_add(&parts[PART_SESSIONS], buffer_text(&builder->sessions), builder->sessions.size);
        buffer_add(&parts[PART_PLAYERS], buffer_text(&builder->players), builder->players.size);
    }
    for (size_t size = 0; size < bytes && builder->made < ROLLUPS; builder->made++) {
        const struct rollup *rollup = &rollups[builder->made];
        size += make_rollup(builder, rollup, &parts[part_of(rollup, COLUMN_HEADS)]);
    }
    return builder->made < ROLLUPS;
}
