#include "tests/fleet/stores.h"

void use_clickhouse(bool on_chdb)
{
    setenv("HICCUP_TEST_STORE", on_chdb ? "chdb" : "shards", 1);
}

size_t shard_count(void)
{
    return server_shards()[1].url ? SHARDS : 1;
}

int64_t sum_of_shards(const char *query)
{
    int64_t sum = 0;
    for (size_t i = 0; i < shard_count(); i++)
        sum += strtol(sql(&server_shards()[i], query), NULL, 10);
    return sum;
}

void alter_shards(const char *statement)
{
    for (size_t i = 0; i < shard_count(); i++)
        sql(&server_shards()[i], statement);
    WAIT_UNTIL(sum_of_shards("SELECT count() FROM system.mutations WHERE NOT is_done") == 0);
}

const char *event_on(const char *id, int days_ago)
{
    return event_text(id,
                      test_printf("{\"timestamp\":\"%s\",\"properties\":{\"session_id\":\"%s\"}}",
                                  time_text(-days_ago * INT64_C(86400000)), id));
}
