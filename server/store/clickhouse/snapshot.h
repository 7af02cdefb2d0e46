/* What the operations of query.h share. A later query of a snapshot may see later events. */
#ifndef SERVER_STORE_CLICKHOUSE_SNAPSHOT_H
#define SERVER_STORE_CLICKHOUSE_SNAPSHOT_H

#include "server/rollups/id_map.h"
#include "server/store/clickhouse/private.h"

struct snapshot {
    struct store *store;
    struct link *link;
    char *app;
    uint64_t app_key;
    int32_t first_day; /* see house_first_day() */

    struct id_map texts;
    struct ids wanted_texts;
};

/* One query fetches many names: note each id, load them all, and then read them. */
void snapshot_want_name(struct snapshot *snapshot, uint64_t id);
void snapshot_load_names(struct snapshot *snapshot);
struct name snapshot_name(const struct snapshot *snapshot, uint64_t id);

/*
 * The clauses for the slices of that kind that a filter keeps. They end with a WHERE, which an AND
 * may follow. The caller frees them.
 */
ALLOCATES char *snapshot_where(const struct snapshot *snapshot, const struct filter *filter,
                               enum slice_kind kind);

/* Read the columns `sums` and `counts`. The cell's histogram goes to `counts`. */
void read_sums(struct rows *rows, struct cell *cell);
void read_histogram(struct rows *rows, struct cell *cell, uint64_t counts[HISTOGRAM_SLOTS]);

/* In slices.c. */
void house_each_slice(struct snapshot *snapshot, const struct filter *filter, enum scan_flags flags,
                      void (*take)(void *context, const struct slice *slice), void *context);
void house_each_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                             void (*take)(void *context, const struct hiccup_slice *slice),
                             void *context);
uint64_t house_each_top_slice(struct snapshot *snapshot, const struct filter *filter,
                              const struct session_order *order,
                              void (*take)(void *context, const struct slice *slice),
                              void *context);
void house_each_top_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                                 const uint64_t *stack_ids, size_t stack_count, size_t limit,
                                 void (*take)(void *context, const struct hiccup_slice *slice),
                                 void *context);
void house_each_moment(struct snapshot *snapshot, const char *session_id, size_t limit,
                       void (*take)(void *context, const struct moment *moment), void *context);

/* In totals.c. */
void house_add_up(struct snapshot *snapshot, const struct filter *filter,
                  const struct grouping *groupings, size_t count);

/* In catalog.c. */
void house_each_version(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                        void (*take)(void *context, const struct version_info *version),
                        void *context);
void house_each_stack(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                      void (*take)(void *context, uint64_t id, const struct hiccup_sum *texts),
                      void *context);
void house_each_sighting(struct snapshot *snapshot,
                         void (*take)(void *context, const struct sighting *sighting),
                         void *context);
void house_each_mark(struct snapshot *snapshot,
                     void (*take)(void *context, const struct mark *mark), void *context);
int house_replace_marks(struct store *store, const char *app, char *const *old_ids,
                        size_t old_count, const struct mark *mark);

#endif
