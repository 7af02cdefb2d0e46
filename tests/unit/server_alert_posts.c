/* An alert's message, its webhook's URL, the outbox, and the lease that servers share. */
#include <jansson.h>

#include "server/alerts/lease.h"
#include "server/alerts/message.h"
#include "server/alerts/outbox.h"
#include "server/alerts/webhook.h"
#include "server/commands/command.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define NOW_MS INT64_C(1800000000000)

static struct store *store;

static void open_store(void)
{
    static struct settings *settings;
    settings = settings_load(NULL, &(struct buffer){0});
    free(settings->data_dir);
    settings->data_dir = xstrdup(sandbox_path("data"));
    store = command_open_store(settings, true);
}

/* One member of the body that is posted for a new stutter with that title. */
static const char *message_with(const char *title, const char *member)
{
    cJSON *alert = cJSON_CreateObject();
    const char *texts[][2] = {{"kind", "new_stutter"},
                              {"app", "game"},
                              {"version", "2"},
                              {"stutter", "abc"},
                              {"title", title},
                              {"id", "f00"},
                              {"raised", "2026-01-31T12:00:00.000Z"},
                              {"url", "https://h/?a=1&b=2"}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_add_text(alert, texts[i][0], texts[i][1]);
    json_add_count(alert, "players", 40);
    json_add_float(alert, "lost_time_percent", 12.3);
    json_t *body = json_loads(test_keep(message_body(alert)), 0, NULL);
    cJSON_Delete(alert);
    const json_t *value = get_member(body, member);
    const char *text = json_is_string(value) ? test_printf("%s", json_string_value(value))
                                             : test_keep(json_dumps(value, 0));
    json_decref(body);
    return text;
}

START_TEST(one_body_has_a_message_for_slack_and_one_for_discord)
{
    ck_assert_str_eq(message_with("load<A&B>", "text"),
                     "`game`: version `2` has a new stutter, `load&lt;A&amp;B&gt;`.\n"
                     "It causes 12% of the version's lost time, and 40 players had it. "
                     "Alert f00 of 2026-01-31.\n<https://h/?a=1&amp;b=2|Open the dashboard>");
    ck_assert_str_eq(message_with("load<A&B>", "content"),
                     "`game`: version `2` has a new stutter, `load<A&B>`.\n"
                     "It causes 12% of the version's lost time, and 40 players had it. "
                     "Alert f00 of 2026-01-31.\n[Open the dashboard](https://h/?a=1&b=2)");
    ck_assert_str_eq(message_with("", "allowed_mentions"), "{\"parse\": []}");
}

START_TEST(no_text_of_a_game_mentions_anyone_or_leaves_its_quotes)
{
    static const char *const pieces[] = {
        "@everyone", "<!channel>", "<@U1>", "<#C1>",         "<",           "!", "`", "\n", "\\",
        "\xff",      "é",          "&lt;",  "[a](http://b)", "\xe2\x80\xa8"};
    uint64_t seed = 1;
    for (int run = 0; run < 500; run++) {
        const char *title = "";
        for (uint64_t left = test_random_below(&seed, 40); left > 0; left--)
            title = test_printf("%s%s", title, pieces[test_random_below(&seed, COUNT_OF(pieces))]);
        const char *slack = message_with(title, "text"), *discord = message_with(title, "content");
        for (int chat = 0; chat < 2; chat++) {
            const char *text = chat ? slack : discord;
            for (const char *const *part = ARGV("@", "<!", "<#", "\\", "``"); *part; part++)
                assert_lacks(text, *part);
            ck_assert_uint_eq(count_occurrences(text, "`"), 6);
            ck_assert_uint_eq(count_occurrences(text, "\n"), 2);
        }
        ck_assert_uint_eq(count_occurrences(slack, "<"), 1);
        ck_assert_uint_lt(strlen(discord), 500);
    }
}

static const char *url_of(const char *webhook, const char *file_text)
{
    if (file_text)
        test_write_file("url", file_text);
    struct alert_settings settings = {.webhook = (char *)webhook,
                                      .webhook_file = file_text ? "url" : ""};
    struct attempt attempt = {0};
    char *url = webhook_url(&settings, &attempt);
    return url ? test_keep(url) : test_printf("%s", attempt.failure);
}

START_TEST(a_webhook_is_one_http_url_and_discord_is_asked_to_confirm)
{
    ck_assert_str_eq(url_of("", " https://chat.example/a?b=c\r\n\n"), "https://chat.example/a?b=c");
    ck_assert_str_eq(url_of("https://discord.com/api/webhooks/1/a?thread_id=2", NULL),
                     "https://discord.com/api/webhooks/1/a?thread_id=2&wait=true");
    assert_contains(url_of("", "https://a.example\nhttps://b.example"), "the URL alone");
    for (const char *const *text = ARGV("", "chat.example/a", "ftp://chat.example/a"); *text;
         text++)
        assert_contains(url_of("", *text), "not a full URL");
}

/* Returns whether it was news. */
static bool raise_alert(const char *id, const char *kind, bool of_day, int64_t now_ms)
{
    char time[TIMESTAMP_SIZE];
    timestamp_format(now_ms, time);
    const char *text = test_printf(
        "[{\"id\":\"%s\",\"app\":\"game\",\"kind\":\"%s\",\"raised\":\"%s\",\"%s\":\"\"}]", id,
        kind, time, of_day ? "day" : "version");
    cJSON *alerts = json_parse(text, strlen(text));
    int count = outbox_raise(store, "game", alerts, now_ms);
    cJSON_Delete(alerts);
    ck_assert_int_ge(count, 0);
    return count;
}

START_TEST(a_rise_that_goes_on_is_one_alert)
{
    open_store();
    ck_assert(raise_alert("a", "more_hangs", false, NOW_MS));
    ck_assert(!raise_alert("a", "more_hangs", false, NOW_MS + 100 * MS_PER_DAY));
    ck_assert(!raise_alert("b", "more_hangs", true, NOW_MS + 7 * MS_PER_DAY));
    ck_assert(raise_alert("c", "more_abnormal_ends", true, NOW_MS + 7 * MS_PER_DAY));
    ck_assert(raise_alert("d", "more_hangs", true, NOW_MS + 9 * MS_PER_DAY));
    ck_assert(raise_alert("e", "more_hangs", false, NOW_MS + 9 * MS_PER_DAY));
    store->ops->close(store);
}

START_TEST(alerts_past_the_daily_limit_wait_for_the_next_day)
{
    open_store();
    for (int i = 0; i < MAX_ALERTS_PER_DAY; i++)
        ck_assert(raise_alert(test_printf("%d", i), "new_stutter", false, NOW_MS));
    ck_assert(!raise_alert("more", "new_stutter", false, NOW_MS + MS_PER_DAY - 1));
    ck_assert(raise_alert("more", "new_stutter", false, NOW_MS + MS_PER_DAY));
    store->ops->close(store);
}

START_TEST(one_server_has_the_lease_until_it_stops_renewing_it)
{
    open_store();
    ck_assert(!lease_hold(store, "a", NOW_MS));
    int64_t now_ms = NOW_MS;
    for (; now_ms < NOW_MS + 3 * LEASE_MS; now_ms += LEASE_MS / 2) {
        ck_assert(!lease_hold(store, "b", now_ms));
        ck_assert(lease_hold(store, "a", now_ms));
    }
    now_ms += LEASE_MS;
    ck_assert(!lease_hold(store, "b", now_ms));
    ck_assert(!lease_hold(store, "a", now_ms));
    lease_release(store, "a");
    ck_assert(lease_hold(store, "b", now_ms));

    /* Now b's clock turns out to have been ahead. */
    ck_assert(!lease_hold(store, "a", NOW_MS));
    ck_assert(lease_hold(store, "a", NOW_MS));
    store->ops->close(store);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, one_body_has_a_message_for_slack_and_one_for_discord);
    tcase_add_test(quick, no_text_of_a_game_mentions_anyone_or_leaves_its_quotes);
    tcase_add_test(quick, a_webhook_is_one_http_url_and_discord_is_asked_to_confirm);
    tcase_add_test(quick, a_rise_that_goes_on_is_one_alert);
    tcase_add_test(quick, alerts_past_the_daily_limit_wait_for_the_next_day);
    tcase_add_test(quick, one_server_has_the_lease_until_it_stops_renewing_it);
}
