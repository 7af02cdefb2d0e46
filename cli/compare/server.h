/* Has ClickHouse count a side. Each returns the exit status, having printed a failure's cause. */
#ifndef CLI_COMPARE_SERVER_H
#define CLI_COMPARE_SERVER_H

#include "cli/compare/tally.h"
#include "cli/fleet/clickhouse.h"

int server_count_census(struct clickhouse *clickhouse, const struct question *question,
                        struct side *side);

/* After the census, which decides on units and groups, and so bounds the size of the answer. */
int server_count_cells(struct clickhouse *clickhouse, const struct question *question,
                       const struct census *groups, struct side *side);

#endif
