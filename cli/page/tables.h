/* The page's tables. Each sorts its groups, and says how many it leaves out. */
#ifndef CLI_PAGE_TABLES_H
#define CLI_PAGE_TABLES_H

#include "cli/page/chart.h"

/* The figures that describe a group, in the tiles and in every table. */
struct summary {
    struct formatted played, fps, median_ms, p99_ms, worst_ms, hiccups, per_minute, stalled_percent;
};

struct summary summarize(const struct group *group);

void table_causes(struct buffer *out, const struct totals *totals);
void table_scenes(struct buffer *out, struct groups *scenes);
void table_versions(struct buffer *out, struct groups *versions);

/* How many of the newest `rows` sessions have frames to chart. */
size_t table_count_charts(struct groups *sessions, size_t rows);

/* Lists the newest `rows` sessions. The newest `charts` that have frames unfold into charts. */
void table_sessions(struct buffer *out, struct groups *sessions, size_t rows, size_t charts);

#endif
