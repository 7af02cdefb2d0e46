/* What the API adds to the tools' figures: versions' order, stutters' status, limits and errors. */
#include "common/base/buffer.h"
#include "common/base/hash_set.h"
#include "tests/support/generated_game.h"
#include "tests/support/server_rig.h"

#define DAY_MS INT64_C(86400000)
#define GAME "/api/v1/apps/game/"
#define GET(...) ((json_t *)test_keep(server_get(&server, test_printf(GAME __VA_ARGS__))))
#define PLAY(...) play((struct play){.version = __VA_ARGS__})

static struct server server;

/* A session with one report of 10 s. Members that are 0 have the default beside them. */
struct play {
    const char *version;
    unsigned days_ago;
    unsigned players;   /* 1; each plays one such session */
    const char *player; /* a new one */
    const char *scene;  /* "menu" */
    double sample_rate; /* 1 */
    /* With either of these it has a hiccup, which loses `lost_ms` or else 50 ms. */
    const char *zone;
    const char *sample;
    const struct sampled_build *build;
    double lost_ms;
    bool only_report; /* as from 0.1.0 */
};

static const char *time_text(unsigned days_ago, unsigned later_ms)
{
    char time[TIMESTAMP_SIZE];
    timestamp_format((unix_ms() / DAY_MS - days_ago - 1) * DAY_MS + later_ms, time);
    return test_printf("%s", time);
}

static const char *day_text(unsigned days_ago)
{
    return test_printf("%.10s", time_text(days_ago, 0));
}

static json_t *event_of(const char *name, const struct play *play, unsigned session,
                        json_t *properties)
{
    json_object_update_new(properties, json_pack("{ss,ss,ss,sf}", "source", "client", "session_id",
                                                 test_printf("s%u", session), "scene",
                                                 play->scene ? play->scene : "menu", "sample_rate",
                                                 play->sample_rate > 0 ? play->sample_rate : 1));
    return json_pack("{ss,ss,ss,ss,ss,s{s{ss,ss},s{ss}},so}", "type", "track", "event", name,
                     "messageId", test_printf("%s%u", name, session), "timestamp",
                     time_text(play->days_ago, session), "anonymousId",
                     play->player ? play->player : test_printf("p%u", session), "context", "app",
                     "name", "game", "version", play->version, "device", "model", "Deck",
                     "properties", properties);
}

static json_t *hiccup_of(const struct play *play, double lost_ms)
{
    json_t *hiccup =
        json_pack("{si,sf,sf,sf,ss,sf,ss*}", "hiccup_count", 1, "hiccup_total_time", 50 + lost_ms,
                  "hiccup_max_time", 50 + lost_ms, "hiccup_lost_time", lost_ms, "hiccup_cause",
                  "cpu", "session_played_seconds", 2.5, "hiccup_zone", play->zone);
    if (play->sample)
        json_object_update_new(hiccup, json_pack("{ss,ss}", "hiccup_modules", play->build->modules,
                                                 "hiccup_stack",
                                                 sampled_stack(play->build, play->sample, 0)));
    return hiccup;
}

static void play(struct play play)
{
    static unsigned sessions;
    json_t *events = json_array();
    bool has_hiccup = play.zone || play.sample;
    double lost_ms = !has_hiccup ? 0 : play.lost_ms > 0 ? play.lost_ms : 50;
    for (unsigned i = 0; i < max_u64(play.players, 1); i++) {
        sessions++;
        if (has_hiccup && !play.only_report)
            json_array_append_new(events,
                                  event_of("hiccup", &play, sessions, hiccup_of(&play, lost_ms)));
        json_t *report =
            json_pack("{sf,si,si,sf,sf,sf}", "total_time", 10.0, "present_samples_amount", 600,
                      "present_hiccups_in_thousand_frames", has_hiccup,
                      "present_hiccups_excess_time", lost_ms, "present_hiccups_time",
                      has_hiccup ? 50 + lost_ms : 0, "session_played_seconds", 0.0);
        json_array_append_new(events, event_of("performance_report", &play, sessions, report));
    }
    server_send(&server, events);
    json_decref(events);
}

/* One member of each item of a list, or with NULL each item, with spaces between. */
static const char *column(const json_t *json, const char *list, const char *key)
{
    const char *text = "";
    for (size_t i = 0; i < json_array_size(get_member(json, list)); i++) {
        const json_t *value = json_array_get(get_member(json, list), i);
        value = key ? json_object_get(value, key) : value;
        text = test_printf("%s%s%s", text, i ? " " : "",
                           !value ? "-"
                           : json_is_string(value)
                               ? json_string_value(value)
                               : (char *)test_keep(json_dumps(value, JSON_ENCODE_ANY)));
    }
    return text;
}

static const char *worst_id(void)
{
    return get_text(json_array_get(get_member(GET("stutters"), "stutters"), 0), "id");
}

static struct server_reply mark(const char *id, const char *version, const char *key)
{
    return SERVER_CALL(&server, .method = version ? "PUT" : "DELETE", .key = key,
                       .path = test_printf(GAME "stutters/%s/resolved", id),
                       .body = version ? test_printf("{\"version\":\"%s\"}", version) : NULL);
}

static void upload(const char *key, const char *path)
{
    setenv("HICCUP_TOKEN", key, 1);
    RUN_OK(HICCUP, "symbols", "upload", "--server", server.url, path);
}

static void assert_error(const char *path, const char *key, long status, const char *words)
{
    struct server_reply reply = SERVER_CALL(&server, .path = path, .key = key);
    ck_assert_msg(reply.status == status, "%s gave %ld: %s", path, reply.status, reply.body);
    assert_contains(reply.body, words);
}

START_TEST(a_game_without_events_has_empty_answers)
{
    server = server_start("game", NULL);
    ck_assert_str_eq(SERVER_CALL(&server, .path = "/api/v1/apps", .key = server.read_key).body,
                     "{\"role\":\"read\",\"apps\":[{\"name\":\"game\"}]}");
    ck_assert_str_eq(column(GET("filters"), "versions", "name"), "");
    ck_assert_int_eq(get_int(GET("overview"), "sessions"), 0);
    ck_assert_ptr_null(json_object_get(GET("overview"), "hiccups_per_hour"));
    ck_assert_int_eq(get_int(GET("stutters"), "total"), 0);
    ck_assert_int_eq(get_int(GET("sessions"), "total"), 0);
    ck_assert_str_eq(column(GET("breakdown?by=scene,gpu"), "rows", "value"), "");
    server_stop(&server);
}
END_TEST

START_TEST(bad_requests_name_their_cause)
{
    server = server_start("game", NULL);
    PLAY("1");
    static const struct {
        const char *route;
        long status;
        const char *words;
    } cases[] = {
        {"overview?since=2026-02-30", 400, "since must be a day"},
        {"overview?until=yesterday", 400, "until must be a day"},
        {"overview?since=2026-02-02&until=2026-02-01", 400, "since is after until"},
        {"overview?scen=menu", 400, "no parameter 'scen'"},
        {"filters?scene=menu", 400, "no parameter 'scene'"},
        {"compare?a=1&b=1&version=1", 400, "no parameter 'version'"},
        {"sessions/s1?since=2026-02-02", 400, "no parameter 'since'"},
        {"stutters?limit=0", 400, "limit must be a whole number from 1 to 1000"},
        {"stutters?status=new,", 400, "status must be"},
        {"sessions?offset=-1", 400, "offset must be"},
        {"sessions?sort=fps", 400, "sort must be started, lost_ms, hiccups or played_s"},
        {"breakdown", 400, "by must be"},
        {"breakdown?by=scene,", 400, "by must be"},
        {"breakdown?by=scene,gpu,device", 400, "by must be"},
        {"compare?a=1", 400, "a and b"},
        {"compare?a=1&b=1&by=cpu", 400, "by must be scene, device or gpu"},
        {"compare?a=1&b=%27%20OR%201", 404, "no event of version '' OR 1'"},
        {"stutters/0123456789ab", 404, "no such stutter"},
        {"sessions/none", 404, "no such session"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(test_printf(GAME "%s", cases[i].route), server.read_key, cases[i].status,
                     cases[i].words);
    assert_error("/api/v1/apps/other/overview", server.admin_key, 404, "no such game");
    server_stop(&server);
}
END_TEST

START_TEST(a_key_sees_only_its_own_game)
{
    server = server_start("game", NULL);
    PLAY("1", .zone = "physics");
    const char *other = server_add_key("read", "other"), *id = worst_id();
    const char *const routes[] = {
        "filters",  "overview",    "stutters",        test_printf("stutters/%s", id),
        "sessions", "sessions/s1", "compare?a=1&b=1", "breakdown?by=gpu",
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        const char *path = test_printf(GAME "%s", routes[i]);
        assert_error(path, server.read_key, 200, "{");
        assert_error(path, other, 403, "error");
        assert_error(path, server.write_key, 403, "error");
        assert_error(path, NULL, 401, "error");
    }
    assert_lacks(SERVER_CALL(&server, .path = "/api/v1/apps", .key = other).body, "game");
    assert_error("/api/v1/apps/other/sessions/s1", other, 404, "no such session");
    assert_error(test_printf("/api/v1/apps/other/stutters/%s", id), other, 404, "no such stutter");
    assert_error(GAME "invalid", server.read_key, 403, "error");
    ck_assert_int_eq(mark(id, "2", server.read_key).status, 403);
    server_stop(&server);
}
END_TEST

START_TEST(versions_are_ordered_by_when_enough_players_ran_them)
{
    server = server_start("game", NULL);
    PLAY("f00d", .days_ago = 9);
    PLAY("beef", .days_ago = 8);
    ck_assert_str_eq(column(GET("filters"), "versions", "name"), "f00d beef");
    ck_assert_str_eq(column(GET("filters"), "versions", "established"), "true true");

    PLAY("f00d", .days_ago = 3, .players = 7);
    PLAY("beef", .days_ago = 5, .players = 4);
    PLAY("forged", .days_ago = 20, .players = 9, .player = "the same");
    ck_assert_str_eq(column(GET("filters"), "versions", "name"), "beef f00d forged");
    ck_assert_str_eq(column(GET("overview"), "versions", "established"), "true true false");

    /* Events that come late count at their own time. */
    PLAY("f00d", .days_ago = 7, .players = 4);
    ck_assert_str_eq(column(GET("filters"), "versions", "name"), "f00d beef forged");
    server_stop(&server);
}
END_TEST

START_TEST(a_stutter_is_new_then_resolved_then_regressed)
{
    server = server_start("game", NULL);
    PLAY("1", .days_ago = 9, .players = 5, .zone = "old", .lost_ms = 1);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), "ongoing");
    PLAY("2", .days_ago = 8, .players = 5, .zone = "physics");
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), "new ongoing");
    ck_assert_str_eq(column(GET("stutters?status=new"), "stutters", "zone"), "physics");

    const char *id = worst_id();
    ck_assert_int_eq(mark(id, "", server.admin_key).status, 400);
    assert_contains(mark(id, "3", server.admin_key).body, "\"status\":\"resolved\"");
    server_stop(&server);
    server_restart(&server);

    /* Neither those who have not updated nor a forged version bring it back. */
    PLAY("3", .days_ago = 7, .players = 5);
    PLAY("2", .days_ago = 6, .zone = "physics");
    PLAY("99", .days_ago = 5, .zone = "physics");
    const json_t *stutter = GET("stutters/%s", id);
    ck_assert_str_eq(get_text(stutter, "status"), "resolved");
    ck_assert_str_eq(get_text(stutter, "resolved_in"), "3");
    ck_assert_str_eq(get_text(stutter, "last_version"), "2");

    PLAY("4", .days_ago = 4, .players = 5, .zone = "physics");
    stutter = GET("stutters/%s?version=3", id);
    ck_assert_str_eq(get_text(stutter, "status"), "regressed");
    ck_assert_str_eq(get_text(stutter, "regressed_in"), "4");
    ck_assert_str_eq(get_text(stutter, "first_version"), "2");
    ck_assert_int_eq(get_int(stutter, "count"), 0);

    assert_contains(mark(id, NULL, server.admin_key).body, "\"status\":\"ongoing\"");
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), "ongoing ongoing");
    server_stop(&server);
}
END_TEST

static void assert_statuses(const char *statuses, const char *first_versions)
{
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), statuses);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "first_version"), first_versions);
}

START_TEST(one_forged_event_changes_no_status)
{
    server = server_start("game", NULL);
    PLAY("1", .days_ago = 9, .players = 5, .zone = "fixed", .lost_ms = 900);
    ck_assert_int_eq(mark(worst_id(), "2", server.admin_key).status, 200);
    PLAY("2", .days_ago = 8, .players = 5, .zone = "physics");
    assert_statuses("resolved new", "1 2");

    PLAY("2", .days_ago = 7, .zone = "fixed");
    PLAY("1", .days_ago = 7, .zone = "physics");
    assert_statuses("resolved new", "1 2");

    /* Nor does it make a version that has not been released yet the oldest. */
    mark(worst_id(), "3", server.admin_key);
    PLAY("3", .days_ago = 30);
    assert_statuses("resolved new", "1 2");

    mark(worst_id(), "2", server.admin_key);
    PLAY("2", .days_ago = 6, .zone = "fixed");
    assert_statuses("regressed new", "1 2");
    server_stop(&server);
}
END_TEST

START_TEST(a_release_keeps_its_name_among_thousands_of_forged_ones)
{
    server = server_start("game", NULL);
    for (unsigned batch = 0; batch < 3; batch++) {
        struct buffer calls = {0};
        for (unsigned i = 1000 * batch; i < 1000 * (batch + 1); i++)
            buffer_printf(&calls,
                          "%s{\"event\":\"cut_report\",\"messageId\":\"%u\",\"context\":{\"app\":"
                          "{\"version\":\"%u\"}},\"properties\":{\"session_id\":\"%u\",\"source\":"
                          "\"client\",\"scene\":\"%u\",\"total_time\":1.0}}",
                          calls.size ? "," : "{\"batch\":[", i, i, i, i);
        buffer_add_text(&calls, "]}");
        struct server_call post = {
            .path = "/v1/batch", .key = server.write_key, .body = calls.data};
        assert_contains(server_call(&server, post).body, "\"invalid\":0");
        buffer_free(&calls);
    }
    PLAY("real", .players = 5, .scene = "new level", .zone = "physics");

    const json_t *version = json_array_get(get_member(GET("overview"), "versions"), 0);
    ck_assert_str_eq(get_text(version, "version"), "real");
    ck_assert_int_eq(get_int(version, "sessions"), 5);
    ck_assert_int_eq(get_int(GET("overview"), "sessions"), 3005);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "versions"), "[\"real\"]");
    ck_assert_str_eq(column(GET("stutters/%s", worst_id()), "by_scene", "value"), "new level");
    server_stop(&server);
}
END_TEST

START_TEST(later_symbols_of_the_same_game_name_and_merge_stutters)
{
    struct generated_game game = {0};
    generated_game_build(&game);
    server = server_start("game", NULL);
    PLAY("1", .days_ago = 2, .build = &game.builds[0], .sample = "path", .player = "ann",
         .lost_ms = 90);
    PLAY("2", .days_ago = 1, .build = &game.builds[1], .sample = "path", .player = "ann");
    upload(server_add_key("symbols", "other"), GENERATED_SYMBOLS_OLD);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "kind"), "unnamed unnamed");
    ck_assert_str_eq(column(GET("stutters"), "missing_symbols", "build_id"),
                     test_printf("%s %s", game.builds[0].id, game.builds[1].id));

    /* Version 1 may have had it too, under another id. */
    upload(server.symbols_key, GENERATED_SYMBOLS_NEW);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "kind"), "unnamed named");
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), "ongoing ongoing");
    ck_assert_str_eq(column(GET("stutters/%s", worst_id()), "by_version", "value"), "1");
    ck_assert_int_eq(mark(worst_id(), "3", server.admin_key).status, 200);

    upload(server.symbols_key, GENERATED_SYMBOLS_OLD);
    const json_t *list = GET("stutters");
    ck_assert_str_eq(column(list, "stutters", "title"),
                     test_printf("find_path at game.c:%ld", sampled_line(&game.builds[0], "path")));
    ck_assert_str_eq(column(list, "stutters", "sessions"), "2");
    ck_assert_str_eq(column(list, "stutters", "players"), "1");
    ck_assert_str_eq(column(list, "stutters", "resolved_in"), "3");
    ck_assert_str_eq(column(list, "missing_symbols", "module"), "");
    ck_assert_str_eq(column(GET("sessions/s1"), "moments", "stutter"), worst_id());

    mark(worst_id(), NULL, server.admin_key);
    ck_assert_str_eq(column(GET("stutters"), "stutters", "status"), "ongoing");
    server_stop(&server);
}
END_TEST

START_TEST(a_mark_outlasts_the_debug_file_of_the_build_that_it_was_made_on)
{
    struct generated_game game = {0};
    generated_game_build(&game);
    server = server_start("game", NULL);
    upload(server.symbols_key, GENERATED_SYMBOLS_OLD);
    upload(server.symbols_key, GENERATED_SYMBOLS_NEW);
    PLAY("1", .days_ago = 3, .players = 5, .build = &game.builds[0], .sample = "path");
    const char *id = worst_id();
    ck_assert_int_eq(mark(id, "2", server.admin_key).status, 200);
    PLAY("2", .days_ago = 2, .players = 5);

    RUN_OK("find", SERVER_DATA "/symbols", "-name", game.builds[0].id, "-delete");
    PLAY("3", .days_ago = 1, .players = 6, .build = &game.builds[1], .sample = "path");
    ck_assert_str_eq(column(GET("stutters"), "stutters", "kind"), "named unnamed");
    ck_assert_str_eq(get_text(GET("stutters/%s", id), "status"), "regressed");
    server_stop(&server);
}
END_TEST

START_TEST(a_stutter_tells_when_where_and_for_whom)
{
    server = server_start("game", NULL);
    PLAY("1", .days_ago = 3, .players = 5);
    PLAY("2", .days_ago = 2, .players = 12, .zone = "physics", .scene = "boss");
    PLAY("2", .days_ago = 1, .zone = "physics", .lost_ms = 400);
    const char *id = worst_id();
    const json_t *stutter = GET("stutters/%s", id);
    ck_assert_str_eq(column(stutter, "days", "count"), "0 12 1");
    ck_assert_str_eq(column(stutter, "trend", "lost_ms"), "600.0 400.0");
    ck_assert_str_eq(column(stutter, "by_version", "sessions"), "0 13");
    ck_assert_str_eq(column(stutter, "by_scene", "value"), "boss menu");
    ck_assert_str_eq(column(stutter, "by_scene", "time_lost_s_per_hour"), "18.0 24.0");
    ck_assert_str_eq(column(stutter, "by_gpu", "value"), "-");
    ck_assert_str_eq(column(stutter, "examples", "id"), "s18 s17 s16 s15 s14 s13 s12 s11 s10 s9");
    ck_assert_int_eq(get_int(GET("stutters/%s?scene=menu", id), "players"), 1);
    ck_assert_int_eq(get_int(GET("stutters/%s?until=%s", id, day_text(2)), "count"), 12);
    ck_assert_int_eq(get_int(GET("stutters?device=Unheard"), "total"), 0);

    ck_assert_str_eq(column(GET("sessions?limit=2&offset=1"), "sessions", "id"), "s17 s16");
    ck_assert_str_eq(column(GET("sessions?only=slow"), "sessions", "id"), "s18");
    ck_assert_str_eq(column(GET("overview"), "days", "slow_sessions"), "0 0 1");
    const json_t *session = GET("sessions/s18");
    ck_assert_str_eq(column(session, "windows", "lost_ms"), "400.0");
    ck_assert_str_eq(column(session, "moments", "at_s"), "2.5");
    ck_assert_str_eq(column(session, "moments", "duration_ms"), "450.0");
    server_stop(&server);
}
END_TEST

START_TEST(a_long_sessions_timeline_comes_in_pages)
{
    server = server_start("game", NULL);
    json_t *events = test_keep(json_array());
    for (unsigned i = 0; i < 5002; i++) {
        json_t *event = event_of("cut_report", &(struct play){.version = "1"}, 1,
                                 json_pack("{sf,si,si}", "total_time", 1.0, "report_index", i,
                                           "present_samples_amount", 60));
        json_object_set_new(event, "messageId", json_sprintf("%u", i));
        json_array_append_new(events, event);
    }
    server_send(&server, events);
    const json_t *first = GET("sessions/s1"), *second = GET("sessions/s1?offset=5000");
    ck_assert_uint_eq(json_array_size(get_member(first, "windows")), 5000);
    ck_assert(json_is_true(get_member(first, "truncated")));
    ck_assert_str_eq(column(second, "windows", "from_s"), "5000.0 5001.0");
    ck_assert(json_is_false(get_member(second, "truncated")));
    ck_assert_int_eq(get_int(second, "frames"), INT64_C(5002) * 60);
    server_stop(&server);
}
END_TEST

START_TEST(a_version_without_hiccup_events_says_nothing_of_a_stutter)
{
    server = server_start("game", NULL);
    PLAY("1", .days_ago = 2, .zone = "physics", .lost_ms = 1, .only_report = true);
    PLAY("2", .days_ago = 1, .zone = "physics");
    ck_assert_str_eq(column(GET("stutters"), "stutters", "kind"), "no_stack unexplained");
    const json_t *stutter = GET("stutters/%s", worst_id());
    ck_assert_str_eq(get_text(stutter, "status"), "ongoing");
    ck_assert_str_eq(column(stutter, "by_version", "value"), "2");
    ck_assert_str_eq(column(stutter, "by_scene", "played_s"), "10.0");
    server_stop(&server);
}
END_TEST

START_TEST(a_forged_sample_rate_does_not_scale_the_estimates)
{
    server = server_start("game", NULL);
    PLAY("1", .players = 6, .sample_rate = 0.5);
    PLAY("2", .players = 5, .sample_rate = 0.1);
    PLAY("2", .sample_rate = 0.01);
    const json_t *overview = GET("overview");
    ck_assert_int_eq(get_int(overview, "sessions"), 12);
    ck_assert_int_eq(get_int(get_member(overview, "estimates"), "sessions"), 12 + 50 + 2);
    assert_float(get_member(overview, "estimates"), "played_s", 640);
    server_stop(&server);
}
END_TEST

START_TEST(each_event_is_scaled_by_its_own_sample_rate)
{
    server = server_start("game", NULL);
    json_t *events = test_keep(json_array());
    for (unsigned session = 1; session <= 5; session++) {
        json_array_append_new(events, event_of("cut_report", &(struct play){"1", .sample_rate = 1},
                                               session, json_pack("{sf}", "total_time", 10.0)));
        json_array_append_new(events, event_of("performance_report",
                                               &(struct play){"1", .sample_rate = 0.5}, session,
                                               json_pack("{sf}", "total_time", 30.0)));
    }
    server_send(&server, events);
    assert_float(get_member(GET("overview"), "estimates"), "played_s", 5 * (10 + 60));
    server_stop(&server);
}
END_TEST

/* Each of those sessions sends a window at that rate. */
static void send_windows(const char *name, unsigned first, unsigned end, double rate)
{
    json_t *events = test_keep(json_array());
    for (unsigned session = first; session < end; session++)
        json_array_append_new(events, event_of(name, &(struct play){"1", .sample_rate = rate},
                                               session, json_pack("{sf}", "total_time", 10.0)));
    server_send(&server, events);
}

static int64_t estimated_sessions(void)
{
    return get_int(get_member(GET("overview"), "estimates"), "sessions");
}

START_TEST(a_session_whose_sample_rate_changes_is_estimated_once)
{
    server = server_start("game", NULL);
    /* A tenth of the running sessions stay in the sample, and a tenth of 60 later ones is seen. */
    send_windows("cut_report", 0, 50, 1);
    send_windows("performance_report", 0, 5, 0.1);
    ck_assert_int_eq(estimated_sessions(), 50);
    send_windows("cut_report", 100, 106, 0.1);
    ck_assert_int_eq(estimated_sessions(), 50 + 60);

    /* The rate is raised while 20 of those still run, so eight more of them enter the sample. */
    send_windows("performance_report", 104, 114, 0.5);
    ck_assert_int_eq(estimated_sessions(), 50 + 60);

    /* Rates past the limit share a band, where a session with one rate still counts at that. */
    json_t *events = test_keep(json_array());
    for (unsigned i = 0; i < 100; i++) {
        struct play play = {"1", .sample_rate = 1.0 / (11 + i % 20)};
        json_array_append_new(
            events, event_of("cut_report", &play, 1000 + i, json_pack("{sf}", "total_time", 10.0)));
    }
    server_send(&server, events);
    ck_assert_int_eq(estimated_sessions(), 50 + 60 + 5 * (11 + 30) * 10);
    server_stop(&server);
}
END_TEST

START_TEST(only_large_counts_of_players_are_estimates)
{
    server = server_start("game", NULL);
    PLAY("1", .players = 2048);
    ck_assert_int_eq(get_int(GET("overview"), "players"), 2048);
    ck_assert_ptr_null(json_object_get(GET("overview"), "players_estimated"));
    PLAY("1", .players = 452);
    const json_t *overview = GET("overview");
    ck_assert(json_is_true(get_member(overview, "players_estimated")));
    ck_assert_double_eq_tol((double)get_int(overview, "players"), 2500, 50);
    ck_assert_int_eq(get_int(overview, "sessions"), 2500);
    server_stop(&server);
}
END_TEST

START_TEST(values_past_the_thirtieth_share_a_row)
{
    server = server_start("game", NULL);
    for (unsigned i = 0; i < 40; i++)
        PLAY("1", .scene = test_printf("s%02u", i), .players = i == 39 ? 5 : 1);
    ck_assert_uint_eq(json_array_size(get_member(GET("filters"), "scenes")), 40);

    const json_t *rows = get_member(GET("breakdown?by=scene"), "rows");
    ck_assert_uint_eq(json_array_size(rows), 31);
    ck_assert_str_eq(get_text(json_array_get(rows, 0), "value"), "s39");
    ck_assert_int_eq(get_int(json_array_get(rows, 0), "sessions"), 5);
    ck_assert_str_eq(get_text(json_array_get(rows, 30), "rest"), "other");
    ck_assert_int_eq(get_int(json_array_get(rows, 30), "sessions"), 10);
    server_stop(&server);
}
END_TEST

START_TEST(over_years_only_the_newest_versions_have_a_series)
{
    server = server_start("game", NULL);
    for (unsigned i = 1; i <= 6; i++)
        PLAY(test_printf("%u", i), .days_ago = 10 - i, .players = 5);
    PLAY("forged", .days_ago = 2000);
    static const char *const expected[] = {"0011110", "111111"};
    const json_t *overviews[] = {GET("overview"), GET("overview?since=%s", day_text(28))};
    for (size_t i = 0; i < COUNT_OF(overviews); i++) {
        const json_t *versions = get_member(overviews[i], "versions");
        const char *days = "";
        for (size_t k = 0; k < json_array_size(versions); k++)
            days = test_printf("%s%zu", days,
                               json_array_size(get_member(json_array_get(versions, k), "days")));
        ck_assert_str_eq(days, expected[i]);
    }
    ck_assert_str_eq(column(overviews[0], "versions", "sessions"), "5 5 5 5 5 5 1");
    server_stop(&server);
}
END_TEST

START_TEST(figures_expire_by_whole_days)
{
    generated_write(
        &(struct generated_game){
            .sessions = 200, .reports = 2, .interval_s = 1, .hiccups_per_min = 40},
        "events");
    server = server_start("game", "");
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "events");
    const char *first_day = day_text(4);
    const json_t *kept = GET("overview?since=%s", first_day);
    const char *counts = column(GET("stutters?since=%s", first_day), "stutters", "count");
    int64_t names = server_sql_number("SELECT count(*) FROM names");
    server_stop(&server);

    test_write_file("hiccup-server.conf",
                    "[retention]\nkeep_events_days = 5\nkeep_figures_days = 5");
    server_restart(&server);
    WAIT_UNTIL(!strcmp(column(GET("filters"), "versions", "name"), "1.3") ||
               !strcmp(column(GET("filters"), "versions", "name"), "1.2 1.3"));
    ck_assert_str_eq(get_text(GET("filters"), "first_day"), first_day);
    ck_assert_str_eq(column(GET("overview"), "days", "frames"), column(kept, "days", "frames"));
    ck_assert_str_eq(column(GET("stutters"), "stutters", "count"), counts);
    WAIT_UNTIL(server_sql_number("SELECT count(*) FROM names") < names);
    server_stop(&server);
}
END_TEST

START_TEST(deleting_a_player_whose_first_session_has_expired_keeps_the_order_of_versions)
{
    server = server_start("game", "");
    server_needs_sqlite();
    PLAY("1", .days_ago = 20, .players = 4);
    PLAY("1", .days_ago = 20, .player = "ada");
    PLAY("2", .days_ago = 2, .players = 5);
    PLAY("1", .days_ago = 1);
    server_stop(&server);
    test_write_file("hiccup-server.conf", "[retention]\nkeep_figures_days = 10");
    server_restart(&server);
    WAIT_UNTIL(get_int(GET("overview"), "sessions") == 6);

    const char *rows_of_ada = test_printf("SELECT count(*) FROM first_players WHERE player = %jd",
                                          (intmax_t)hash_set_key("ada"));
    ck_assert_int_eq(server_sql_number(rows_of_ada), 1);
    RUN_OK(HICCUP_SERVER, "forget", "--data", SERVER_DATA, "--app", "game", "ada");
    ck_assert_int_eq(server_sql_number(rows_of_ada), 0);
    ck_assert_str_eq(column(GET("filters"), "versions", "name"), "1 2");
    server_stop(&server);
}
END_TEST

START_TEST(damaged_sums_give_an_error_and_no_figures)
{
    server = server_start("game", NULL);
    PLAY("1", .players = 2);
    server_sql_number("UPDATE slices SET amounts = substr(amounts, 1, 9) WHERE session = 2");
    assert_error(GAME "overview", server.read_key, 503, "error");
    assert_contains(server_log(), "damaged");
    server_stop(&server);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_game_without_events_has_empty_answers);
    tcase_add_test(quick, bad_requests_name_their_cause);
    tcase_add_test(quick, a_key_sees_only_its_own_game);
    tcase_add_test(quick, versions_are_ordered_by_when_enough_players_ran_them);
    tcase_add_test(quick, a_stutter_is_new_then_resolved_then_regressed);
    tcase_add_test(quick, one_forged_event_changes_no_status);
    tcase_add_test(quick, a_release_keeps_its_name_among_thousands_of_forged_ones);
    tcase_add_test(quick, later_symbols_of_the_same_game_name_and_merge_stutters);
    tcase_add_test(quick, a_mark_outlasts_the_debug_file_of_the_build_that_it_was_made_on);
    tcase_add_test(quick, a_stutter_tells_when_where_and_for_whom);
    tcase_add_test(quick, a_long_sessions_timeline_comes_in_pages);
    tcase_add_test(quick, a_version_without_hiccup_events_says_nothing_of_a_stutter);
    tcase_add_test(quick, a_forged_sample_rate_does_not_scale_the_estimates);
    tcase_add_test(quick, each_event_is_scaled_by_its_own_sample_rate);
    tcase_add_test(quick, a_session_whose_sample_rate_changes_is_estimated_once);
    tcase_add_test(quick, only_large_counts_of_players_are_estimates);
    tcase_add_test(quick, values_past_the_thirtieth_share_a_row);
    tcase_add_test(quick, over_years_only_the_newest_versions_have_a_series);
    tcase_add_test(quick, figures_expire_by_whole_days);
    tcase_add_test(quick,
                   deleting_a_player_whose_first_session_has_expired_keeps_the_order_of_versions);
    tcase_add_test(quick, damaged_sums_give_an_error_and_no_figures);
}
