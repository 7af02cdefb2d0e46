#include "server/store/clickhouse/totals.h"

#include <stdlib.h>

#define MIN_ROWS 10000

size_t job_row_limit(const struct grouping *grouping)
{
    return max_u64(MIN_ROWS, min_u64(grouping->limit, UINT32_MAX));
}

char *job_key_sql(const struct grouping *grouping, size_t index)
{
    const struct group_key *key = &grouping->keys[index];
    if (index >= grouping->key_count)
        return xstrdup("toUInt64(0)");
    if (!key->is_mapped)
        return xprintf("toUInt64(%s)", house_columns[key->dimension]);
    if (key->count == 0)
        return xprintf("toUInt64(%ju)", (uintmax_t)key->otherwise);
    char *from = sql_list(key->from, key->count), *to = sql_list(key->to, key->count);
    char *sql = xprintf("transform(toUInt64(%s), CAST([%s] AS Array(UInt64)),"
                        " CAST([%s] AS Array(UInt64)), toUInt64(%ju))",
                        house_columns[key->dimension], from, to, (uintmax_t)key->otherwise);
    free(from);
    free(to);
    return sql;
}

struct total *job_total(const struct job *job, size_t index, const uint64_t ids[MAX_GROUP_KEYS],
                        const char *session_id)
{
    const struct grouping *grouping = job->totals[index]->grouping;
    struct name names[MAX_GROUP_KEYS] = {0};
    for (size_t i = 0; i < grouping->key_count; i++) {
        const struct group_key *key = &grouping->keys[i];
        names[i].id = ids[i];
        if (ids[i] == ID_DROPPED)
            return NULL;
        if (!key->is_mapped && key->dimension < DIMENSIONS)
            snapshot_want_name(job->snapshot, ids[i]);
        else if (!key->is_mapped && key->dimension == KEY_SESSION)
            names[i].text = session_id;
    }
    return &totals_row(job->totals[index], names)->total;
}

static enum slice_kind kind_of(const struct grouping *grouping)
{
    return grouping->of_hiccups                      ? KIND_HICCUPS
           : grouping_has(grouping, DIMENSION_SCENE) ? KIND_BY_SCENE
                                                     : KIND_WHOLE;
}

static void add_kind(struct snapshot *snapshot, const struct filter *filter, enum slice_kind kind,
                     struct totals *totals, size_t count)
{
    char *where = snapshot_where(snapshot, filter, kind);
    struct job job = {snapshot,
                      kind,
                      where,
                      kind == KIND_HICCUPS ? "lost" : "played",
                      xcalloc(count, sizeof(void *)),
                      0};
    for (size_t i = 0; i < count; i++)
        if (kind_of(totals[i].grouping) == kind)
            job.totals[job.count++] = &totals[i];
    if (job.count > 0) {
        job_add_sums(&job);
        job_add_counts(&job);
    }
    free(job.totals);
    free(where);
}

static const char *text_of(void *snapshot, uint64_t id)
{
    return snapshot_name(snapshot, id).text;
}

void house_add_up(struct snapshot *snapshot, const struct filter *filter,
                  const struct grouping *groupings, size_t count)
{
    struct totals *totals = xcalloc(count, sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals_begin(&totals[i], &groupings[i]);
    add_kind(snapshot, filter, KIND_WHOLE, totals, count);
    add_kind(snapshot, filter, KIND_BY_SCENE, totals, count);
    add_kind(snapshot, filter, KIND_HICCUPS, totals, count);
    snapshot_load_names(snapshot);
    for (size_t i = 0; i < count; i++)
        totals_finish(&totals[i], &(struct name_source){text_of, snapshot});
    free(totals);
}
