#include "tests/fleet/answers.h"

#include <math.h>

#include "tests/fleet/stores.h"

#define MAX_DETAILS 3

static json_t *ask(const struct server *server, const char *path)
{
    struct server_reply reply = SERVER_CALL(server, .path = path, .key = server->admin_key);
    json_t *body = json_loads(reply.body, 0, NULL);
    if (!body || reply.status >= 500)
        test_fail("%s gave %ld: %.300s\n%s", path, reply.status, reply.body, server_log());
    return json_pack("{s:i,s:o}", "status", (int)reply.status, "body", body);
}

static const json_t *collect(const struct server *server, json_t *answers, const char *route,
                             const char *filter)
{
    const char *path = test_printf(GAME "%s%c%s", route, strchr(route, '?') ? '&' : '?', filter);
    json_t *answer = ask(server, path);
    json_object_set_new(answers, path, answer);
    return json_object_get(answer, "body");
}

static const char *encoded(const char *text)
{
    const char *result = "";
    for (; text && *text; text++)
        result = test_printf("%s%%%02x", result, (unsigned char)*text);
    return result;
}

static void collect_details(const struct server *server, json_t *answers, const char *route,
                            const char *filter, const char *details_filter)
{
    const json_t *list = json_object_get(collect(server, answers, route, filter), route);
    for (size_t i = 0; i < json_array_size(list) && i < MAX_DETAILS; i++)
        collect(server, answers,
                test_printf("%s/%s", route, encoded(get_text(json_array_get(list, i), "id"))),
                details_filter);
}

static void collect_screens(const struct server *server, json_t *answers, const char *filter)
{
    static const char *const routes[] = {
        "filters",
        "overview",
        "stutters?status=new",
        "compare?a=1.2&b=1.3",
        "compare?a=1.0&b=1.1&by=scene",
        "compare?a=1.1&b=1.3&by=gpu",
        "breakdown?by=version",
        "breakdown?by=scene,device",
        "sessions?sort=lost_ms&only=slow&limit=5&offset=2",
        "sessions?sort=hiccups&only=hangs",
        "sessions?sort=played_s&only=abnormal",
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        collect(server, answers, routes[i], filter);
    collect_details(server, answers, "stutters", filter, filter);
    collect_details(server, answers, "sessions", filter, "");
}

static const char *first_value(const json_t *filters, const char *list)
{
    const json_t *item = json_array_get(get_member(filters, list), 0);
    return encoded(json_string_value(json_is_object(item) ? json_object_get(item, "name") : item));
}

json_t *collect_answers(const struct server *server, bool with_filters)
{
    json_t *answers = test_keep(json_object());
    json_object_set_new(answers, "/api/v1/apps", ask(server, "/api/v1/apps"));
    const json_t *filters = collect(server, answers, "filters", "");
    const char *chosen[] = {
        "",
        test_printf("since=%.10s&until=%.10s", time_text(INT64_C(-12) * 86400000),
                    time_text(INT64_C(-3) * 86400000)),
        "version=1.3",
        test_printf("device=%s", first_value(filters, "devices")),
        test_printf("scene=%s", first_value(filters, "scenes")),
        "gpu=none",
    };
    for (size_t i = 0; i < (with_filters ? COUNT_OF(chosen) : 1); i++)
        collect_screens(server, answers, chosen[i]);
    return answers;
}

static bool is_close(const json_t *a, const json_t *b, double tolerance)
{
    return json_is_number(a) && json_is_number(b) &&
           fabs(json_number_value(a) - json_number_value(b)) <= tolerance;
}

/* Sums that were added in another order may differ in the last digit. */
static void assert_same(json_t *found, json_t *expected, const char *where)
{
    const char *key;
    json_t *item;
    if (json_equal(found, expected) ||
        (json_is_real(expected) && is_close(found, expected, 1.5e-6)))
        return;
    if (json_is_object(expected) && json_object_size(found) == json_object_size(expected)) {
        bool is_estimate = json_is_true(json_object_get(expected, "players_estimated"));
        json_object_foreach (expected, key, item)
            if (!is_estimate || strcmp(key, "players") != 0 ||
                !is_close(json_object_get(found, key), item, 0.04 * json_number_value(item)))
                assert_same(json_object_get(found, key), item, test_printf("%s.%s", where, key));
    } else if (json_is_array(expected) && json_array_size(found) == json_array_size(expected)) {
        for (size_t i = 0; i < json_array_size(expected); i++)
            assert_same(json_array_get(found, i), json_array_get(expected, i),
                        test_printf("%s[%zu]", where, i));
    } else {
        test_fail("%s is\n%.1500s\nand not\n%.1500s", where,
                  found ? json_dumps(found, JSON_ENCODE_ANY) : "missing",
                  json_dumps(expected, JSON_ENCODE_ANY));
    }
}

void assert_same_answers(const struct server *server, json_t *expected)
{
    const char *path;
    json_t *answer;
    json_object_foreach (expected, path, answer) {
        json_t *found = ask(server, path);
        assert_same(found, answer, path);
        json_decref(found);
    }
}
