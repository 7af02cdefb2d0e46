/* Seeded random games, two at once, against an independent computation of their reports. */
#include <hiccup.h>
#include <inttypes.h>
#include <math.h>

#include "tests/support/rig.h"

#define ORACLE SOURCE_DIR "/tests/support/expected_reports.py"
#define GAMES 2

static const struct scenario {
    double fps;
    const char *interval_s;
    unsigned frames;
} scenarios[] = {
    {1, "15", 600},    {30, "0.1", 400},  {60, "1", 2500},
    {144, "15", 9000}, {1000, "2", 9000}, {20000, "0.5", 24000},
};

struct game {
    const struct scenario *scenario;
    const char *name;
    uint64_t seed;
    FILE *calls;
    struct late_time {
        uint64_t id;
        uint64_t due;
        uint64_t ns;
    } late[64];
};

static bool one_in(struct game *game, uint64_t count)
{
    return test_random_below(&game->seed, count) == 0;
}

static uint64_t random_time(struct game *game)
{
    static const uint64_t odd[] = {0,        50000000,      50000001,  66666666,
                                   66666667, 3600000000001, UINT64_MAX};
    uint64_t usual_ns = (uint64_t)(1e9 / game->scenario->fps);
    if (one_in(game, game->scenario->frames / 40))
        return odd[test_random_below(&game->seed, COUNT_OF(odd))];
    if (one_in(game, game->scenario->frames / 20))
        return test_random_below(&game->seed, MS(300));
    return usual_ns / 2 + test_random_below(&game->seed, usual_ns);
}

static void change_pause(struct game *game, bool pause, unsigned reasons)
{
    (pause ? hiccup_pause : hiccup_resume)(reasons);
    fprintf(game->calls, "%s%s%s%s\n", pause ? "pause" : "resume",
            reasons & HICCUP_NOT_READY ? " not_ready" : "",
            reasons & HICCUP_LOADING ? " loading" : "",
            reasons & HICCUP_UNFOCUSED ? " unfocused" : "");
}

static void maybe_change_something(struct game *game)
{
    static const double targets[] = {0, -1, 24, 30, 40, 59.94, 144, 7.5};
    unsigned frames = game->scenario->frames;
    unsigned reasons = 1 + (unsigned)test_random_below(&game->seed, 7);
    if (one_in(game, frames / 3)) {
        change_pause(game, true, reasons);
        change_pause(game, true, 1U << test_random_below(&game->seed, 3));
    } else if (one_in(game, 10)) {
        change_pause(game, false, reasons);
    }
    if (one_in(game, frames / 2)) {
        hiccup_end_window();
        fputs("end_window\n", game->calls);
    }
    if (one_in(game, frames / 10)) {
        double fps = targets[test_random_below(&game->seed, COUNT_OF(targets))];
        hiccup_set_target_fps(fps);
        fprintf(game->calls, "target %.17g\n", fps);
    }
    if (one_in(game, 30)) {
        const char *key = one_in(game, 2) ? "scene" : "quality_level";
        const char *value = one_in(game, 5) ? NULL : test_printf("%s é%u", game->name, reasons);
        hiccup_set_string(key, value);
        fprintf(game->calls, "string %s %s\n", key, value ? value : "");
    }
}

static void give_gpu_times(struct game *game, uint64_t head)
{
    for (struct late_time *time = game->late; time < game->late + COUNT_OF(game->late); time++) {
        if (time->id && time->due <= head) {
            hiccup_frame_gpu(time->id, time->ns);
            time->id = 0;
        }
    }
}

static void play_frame(struct game *game)
{
    uint64_t cpu_ns = random_time(game), interval_ns = random_time(game);
    uint64_t id = hiccup_frame_submit(cpu_ns, interval_ns);
    fprintf(game->calls, "frame %" PRIu64 " %" PRIu64, cpu_ns, interval_ns);
    if (id && !one_in(game, 8)) {
        struct late_time time = {id, id + test_random_below(&game->seed, 17), random_time(game)};
        game->late[id % COUNT_OF(game->late)] = time;
        fprintf(game->calls, " %" PRIu64, time.ns);
    }
    fputc('\n', game->calls);
    give_gpu_times(game, id);
}

static void play(void *context)
{
    struct game *game = context;
    game->calls = fopen(game->name, "w");
    if (!game->calls || hiccup_init(game->name, "1") != 0)
        test_fail("cannot start");
    for (unsigned i = 1; i <= game->scenario->frames; i++) {
        maybe_change_something(game);
        play_frame(game);
        if ((i % 1000 == 0 || one_in(game, 300)) && hiccup_flush(-1) != 0)
            test_fail("cannot flush");
    }
    give_gpu_times(game, UINT64_MAX);
    fclose(game->calls);
}

/* tests/e2e/totals.c checks `cut_report` and `hiccup`. */
static json_t *events_of(const json_t *events, const char *app)
{
    json_t *own = test_keep(json_array()), *event;
    size_t i;
    json_array_foreach (events, i, event)
        if (!strcmp(get_text(get_member(get_member(event, "context"), "app"), "name"), app) &&
            (!strcmp(get_text(event, "event"), "performance_report") ||
             !strcmp(get_text(event, "event"), "session_end")))
            json_array_append(own, event);
    return own;
}

static void assert_agrees(json_t *actual, json_t *expected)
{
    const char *key;
    json_t *value;
    json_object_foreach (expected, key, value) {
        bool same = json_is_real(value)
                        ? fabs(get_float(actual, key) - json_real_value(value)) < 1e-5
                        : json_equal(get_member(actual, key), value);
        if (!same)
            test_fail("%s is %s and not %s", key,
                      json_dumps(get_member(actual, key), JSON_ENCODE_ANY),
                      json_dumps(value, JSON_ENCODE_ANY));
    }
    static const char *const optional[] = {"scene", "quality_level", "gpu_mean_frame_time"};
    for (size_t i = 0; i < COUNT_OF(optional) && json_object_get(expected, "fps"); i++)
        ck_assert_int_eq(!json_object_get(actual, optional[i]),
                         !json_object_get(expected, optional[i]));
}

static void check_against_oracle(const json_t *events, const struct game *game, bool partial)
{
    const char *lines =
        RUN_OK("sh", "-c",
               test_printf("python3 '" ORACLE "' %s %s <%s", game->scenario->interval_s,
                           partial ? "--partial" : "", game->name));
    size_t index = 0;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        json_t *expected = test_keep(json_loadb(lines, (size_t)(end - lines), 0, NULL));
        json_t *actual = json_array_get(events, index++);
        ck_assert_str_eq(get_text(actual, "event"), get_text(expected, "event"));
        assert_agrees(get_member(actual, "properties"), get_member(expected, "properties"));
    }
    ck_assert_uint_eq(index, json_array_size(events));
}

static void run_scenario(unsigned seed, bool with_oracle)
{
    const struct scenario *scenario = &scenarios[seed % COUNT_OF(scenarios)];
    struct rig rig =
        rig_start(test_printf("interval = %s\n[app:second]\npartial = true", scenario->interval_s));
    struct game games[GAMES] = {
        {.scenario = scenario, .name = "first", .seed = seed},
        {.scenario = scenario, .name = "second", .seed = ~seed},
    };
    pid_t pids[GAMES];
    for (size_t i = 0; i < GAMES; i++)
        pids[i] = process_fork(play, &games[i]);
    for (size_t i = 0; i < GAMES; i++) {
        ck_assert_int_eq(process_wait(pids[i]), 0);
        assert_account_balances(rig_event(&rig, "session_end", i));
        ck_assert_int_eq(get_int(rig_event(&rig, "session_end", i), "frames_lost"), 0);
    }
    json_t *events = receiver_events(rig.receiver, NULL);
    for (size_t i = 0; with_oracle && i < GAMES; i++)
        check_against_oracle(events_of(events, games[i].name), &games[i], i == 1);
    if (!with_oracle)
        assert_events_match_schema(events);
    rig_stop(&rig);
}

START_TEST(reports_agree_with_the_independent_computation)
{
    run_scenario((unsigned)_i, true);
}
END_TEST

START_TEST(events_match_the_schema)
{
    run_scenario((unsigned)_i, false);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, reports_agree_with_the_independent_computation, 0, 6);
    tcase_add_loop_test(quick, events_match_the_schema, 2, 4);
    tcase_add_loop_test(soak, reports_agree_with_the_independent_computation, 6, 120);
    tcase_add_loop_test(soak, events_match_the_schema, 0, 12);
}
