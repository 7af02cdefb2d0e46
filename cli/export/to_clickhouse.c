#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/export/export.h"

#define BATCH_BYTES (8 * MIB)

struct upload {
    struct clickhouse clickhouse;
    struct buffer batch;
    uint64_t batched;
    uint64_t sent;
};

static bool is_int64(const cJSON *value)
{
    if (!row_is_number(value))
        return false;
    char *end;
    errno = 0;
    (void)strtoll(value->valuestring, &end, 10);
    return !*end && !errno;
}

/* Returns NULL if the column can't hold the value: one of the wrong type would fail the batch. */
static cJSON *convert(const cJSON *value, enum column_kind kind)
{
    char scratch[ROW_LABEL_SIZE];
    const char *label = row_label(value, scratch);
    if (kind == COLUMN_TEXT)
        return cJSON_CreateString(label);
    if ((kind == COLUMN_INTEGER && is_int64(value)) ||
        (kind == COLUMN_FLOAT && row_is_number(value)))
        return cJSON_CreateRaw(value->valuestring);
    if (kind == COLUMN_BOOL && cJSON_IsRaw(value) && !row_is_number(value))
        return cJSON_CreateNumber(!strcmp(label, "true"));
    if (kind == COLUMN_TIME && row_time_s(label) >= 0)
        return cJSON_CreateNumber(fmin((double)row_time_s(label), UINT32_MAX));
    return NULL;
}

/* Adds a histogram as arrays too: decoding its text in SQL is the slowest part of a comparison. */
static void add_decoded(const struct clickhouse *clickhouse, cJSON *out, const cJSON *value)
{
    struct histogram_decoded decoded;
    if (!cJSON_IsString(value) || histogram_decode(value->valuestring, &decoded) != 0)
        return;
    char *buckets_name = xprintf("%s_buckets", value->string);
    char *counts_name = xprintf("%s_counts", value->string);
    if (clickhouse_column(clickhouse, buckets_name) && clickhouse_column(clickhouse, counts_name)) {
        cJSON *buckets = cJSON_AddArrayToObject(out, buckets_name);
        cJSON *counts = cJSON_AddArrayToObject(out, counts_name);
        for (size_t i = 0; i < decoded.size; i++) {
            json_add_int(buckets, NULL, (int64_t)decoded.entries[i].slot + CLICKHOUSE_ZERO_BUCKET);
            json_add_int(counts, NULL, decoded.entries[i].count);
        }
    }
    free(counts_name);
    free(buckets_name);
}

static cJSON *fit_to_table(const struct clickhouse *clickhouse, const cJSON *row)
{
    cJSON *out = cJSON_CreateObject();
    cJSON *names = cJSON_AddArrayToObject(out, "other_names");
    cJSON *values = cJSON_AddArrayToObject(out, "other_values");
    for (const cJSON *value = row->child; value; value = value->next) {
        const struct column *column = clickhouse_column(clickhouse, value->string);
        cJSON *converted = column ? convert(value, column->kind) : NULL;
        if (converted) {
            json_add(out, value->string, converted);
            add_decoded(clickhouse, out, value);
        } else {
            json_add_text(names, NULL, value->string);
            json_add(values, NULL, convert(value, COLUMN_TEXT));
        }
    }
    if (clickhouse_column(clickhouse, "received_at"))
        json_add_int(out, "received_at", unix_ms() / 1000);
    return out;
}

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
    cJSON *fitted = fit_to_table(&upload->clickhouse, row);
    char *line = json_print(fitted);
    buffer_printf(&upload->batch, "%s\n", line);
    free(line);
    cJSON_Delete(fitted);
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
