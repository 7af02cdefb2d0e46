#include "tests/support/server_events.h"

const char *time_text(int64_t from_now_ms)
{
    char text[TIMESTAMP_SIZE];
    timestamp_format(unix_ms() + from_now_ms, text);
    return test_printf("%s", text);
}

const char *event_text(const char *message_id, const char *changes)
{
    json_t *event = json_loads(
        "{\"type\":\"track\",\"event\":\"performance_report\",\"anonymousId\":\"player\","
        "\"context\":{\"app\":{\"version\":\"1\"}},"
        "\"properties\":{\"session_id\":\"session\",\"source\":\"client\",\"sample_rate\":1.0,"
        "\"total_time\":15.0,\"hiccups_threshold\":50.0,\"present_samples_amount\":900,"
        "\"present_hiccups_in_thousand_frames\":1,\"present_hiccups_time\":80.0,"
        "\"present_hiccups_excess_time\":30.0}}",
        0, NULL);
    json_object_set_new(event, "messageId", json_string(message_id));
    json_object_set_new(event, "timestamp", json_string(time_text(0)));
    json_t *merged = json_loads(changes ? changes : "{}", 0, NULL);
    if (json_object_update_recursive(event, merged) != 0)
        test_fail("not a JSON object: %s", changes);
    char *text = json_dumps(event, JSON_COMPACT);
    json_decref(merged);
    json_decref(event);
    return test_keep(text);
}

struct server_reply server_post(const struct server *server, const char *key, const char *calls)
{
    return SERVER_CALL(server, .path = "/v1/batch", .key = key,
                       .body = test_printf("{\"batch\":[%s]}", calls));
}

int64_t server_event_count(void)
{
    if (server_shards())
        return strtol(sql(server_shards(), "SELECT count() FROM hiccup.events FINAL"), NULL, 10);
    return server_sql_number("SELECT count(*) FROM events");
}

bool server_has_text(const char *text)
{
    if (server_shards())
        return strstr(sql(server_shards(), "SELECT * FROM hiccup.events FORMAT JSONEachRow"), text);
    return server_sql_number(
        test_printf("SELECT count(*) FROM events WHERE instr(json, '%s')", text));
}

int64_t server_figure(const struct server *server, const char *app, const char *name)
{
    json_t *overview = server_get(server, test_printf("/api/v1/apps/%s/overview", app));
    int64_t figure = (int64_t)json_number_value(get_member(overview, name));
    json_decref(overview);
    return figure;
}
