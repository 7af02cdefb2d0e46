#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/export/export.h"
#include "common/clickhouse/rows.h"

#define BATCH_BYTES (8 * MIB)

struct upload {
    struct clickhouse clickhouse;
    struct buffer batch;
    uint64_t batched;
    uint64_t sent;
};

static int send_batch(struct upload *upload)
{
    if (upload->batched > 0 && clickhouse_insert(&upload->clickhouse, &upload->batch) != 0) {
        cli_fail("%s", upload->clickhouse.why);
        return cli_fail("stopped after %ju events. Export again: no event will count twice.",
                        (uintmax_t)upload->sent);
    }
    upload->sent += upload->batched;
    upload->batched = 0;
    buffer_truncate(&upload->batch, 0);
    return EXIT_DONE;
}

static int add_row(void *context, const cJSON *row)
{
    struct upload *upload = context;
    clickhouse_add_row(&upload->clickhouse, &upload->batch, row, false);
    upload->batched++;
    return upload->batch.size < BATCH_BYTES ? EXIT_DONE : send_batch(upload);
}

int export_to_clickhouse(const struct records_filter *filter,
                         const struct clickhouse_options *options, bool json)
{
    struct upload upload = {0};
    int status = cli_open_clickhouse(&upload.clickhouse, options);
    if (status == EXIT_DONE && !clickhouse_column(&upload.clickhouse, "other_names"))
        status = cli_fail("%s has no column other_names for the games' own keys", options->table);
    if (status == EXIT_DONE)
        status = records_each_row(filter, add_row, &upload);
    if (status == EXIT_DONE)
        status = send_batch(&upload);

    if (status == EXIT_DONE && json)
        printf("{\"events\":%ju}\n", (uintmax_t)upload.sent);
    else if (status == EXIT_DONE)
        cli_line(stdout, "Exported %ju event%s to %s", (uintmax_t)upload.sent, PLURAL(upload.sent),
                 upload.clickhouse.server);
    buffer_free(&upload.batch);
    clickhouse_close(&upload.clickhouse);
    return status;
}
