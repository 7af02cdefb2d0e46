/* Seeded games with pauses and scene changes: each tool's totals against a count of the frames. */
#include <hiccup.h>
#include <math.h>

#include "cli/base/format.h"
#include "common/events/parts.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"

#define SESSIONS 3
#define FRAMES 2500
#define THRESHOLD_NS MS(50)

static const char *const scenes[] = {"town", "cave", "boss \"II\"", "menu"};
static const char *const qualities[] = {"low", "high"};

static const struct scenario {
    const char *settings;
    unsigned frames_per_pause;
    unsigned frames_per_scene;
} scenarios[] = {
    {"", 600, 200},
    {"", 3, 100},
    {"interval = 1s", 40, 15},
    {"interval = 400ms", 10, 4},
    {"interval = 2s\npartial = true", 150, 60},
};

struct count {
    double frames;
    double played_s;
    double hiccups;
    double lost_ms;
    double io;
};

struct counts {
    struct count all;
    struct count by_scene[COUNT_OF(scenes)];
    struct count by_quality[COUNT_OF(qualities)];
};

static void count_frame(struct count *count, uint64_t ns, bool io)
{
    count->frames++;
    count->played_s += (double)ns / 1e9;
    if (ns <= THRESHOLD_NS)
        return;
    count->hiccups++;
    count->lost_ms += (double)(ns - THRESHOLD_NS) / 1e6;
    count->io += io;
}

static void play(const struct scenario *scenario, uint64_t *seed, struct counts *counts)
{
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    size_t scene = 0, quality = 0;
    for (unsigned frame = 1; frame <= FRAMES; frame++) {
        if (!test_random_below(seed, scenario->frames_per_pause)) {
            hiccup_pause(HICCUP_LOADING);
            hiccup_frame_submit(MS(900), MS(900));
            hiccup_resume(HICCUP_LOADING);
        }
        if (!test_random_below(seed, scenario->frames_per_scene))
            scene = test_random_below(seed, COUNT_OF(scenes));
        if (!test_random_below(seed, 500))
            quality = 1 - quality;
        hiccup_set_string("scene", scenes[scene]);
        hiccup_set_string("quality_level", qualities[quality]);

        bool slow = !test_random_below(seed, 20 * (scene + 1));
        bool io = test_random_below(seed, 2);
        uint64_t ns = MS(5) + test_random_below(seed, slow ? MS(300) : MS(20));
        if (slow)
            hiccup_note_stall(io ? HICCUP_CAUSE_IO : HICCUP_CAUSE_SHADER, ns);
        hiccup_frame_submit(ns / 2, ns);
        count_frame(&counts->all, ns, io);
        count_frame(&counts->by_scene[scene], ns, io);
        count_frame(&counts->by_quality[quality], ns, io);
        if (frame % 400 == 0)
            ck_assert_int_eq(hiccup_flush(-1), 0);
    }
    hiccup_shutdown();
}

static void assert_counts_equal(const struct count *found, const struct count *expected)
{
    ck_assert_double_eq(found->frames, expected->frames);
    ck_assert_double_eq(found->hiccups, expected->hiccups);
    ck_assert_double_eq(found->io, expected->io);
    ck_assert_double_eq_tol(found->played_s, expected->played_s, 0.002);
    ck_assert_double_eq_tol(found->lost_ms, expected->lost_ms, 0.5);
}

/* With a NULL key, of all frames. */
static void check_export(const char *lines, const char *key, const char *value,
                         const struct count *expected)
{
    struct count found = {0};
    double hiccup_count = 0;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        cJSON *row = json_parse(lines, (size_t)(end - lines));
        hiccup_count += json_get_number(row, "hiccup_count", 0);
        struct parts parts;
        parts_split(&parts, row, key);
        for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
            if (key && (!part->value || strcmp(part->value->valuestring, value) != 0))
                continue;
            found.frames += json_get_number(part->fields, "present_samples_amount", 0);
            found.played_s += json_get_number(part->fields, "total_time", 0);
            found.hiccups += json_get_number(part->fields, "present_hiccups_in_thousand_frames", 0);
            found.lost_ms += json_get_number(part->fields, "present_hiccups_excess_time", 0);
            found.io += json_get_number(part->fields, "hiccups_cause_io", 0);
        }
        parts_free(&parts);
        cJSON_Delete(row);
    }
    assert_counts_equal(&found, expected);
    if (!key)
        ck_assert_double_eq(hiccup_count, expected->hiccups);
}

static void check_section(const json_t *section, const struct count *expected)
{
    double hours = expected->played_s / 3600;
    struct count found = {
        .frames = (double)get_int(get_member(section, "a"), "frames"),
        .played_s = 3600 * get_float(get_member(section, "a"), "hours"),
        .hiccups = round(hours * figure(section, "hiccups_per_hour", "a", "value")),
        .lost_ms = 1000 * hours * figure(section, "time_lost_s_per_hour", "a", "value"),
        .io = round(hours * figure(section, "cause_io_per_hour", "a", "value")),
    };
    assert_counts_equal(&found, expected);
}

static void check_compare(const char *key, const char *const *values, size_t value_count,
                          const struct count *by_value, const struct count *all)
{
    json_t *answer = parse_output(RUN_OK(HICCUP, "compare", "1", "1", "--json", "--by", key));
    check_section(answer, all);
    ck_assert_int_eq(get_int(get_member(answer, "a"), "frames_not_covered"), 0);
    size_t i, checked = 0;
    json_t *group, *groups = get_member(answer, "groups");
    json_array_foreach (groups, i, group) {
        for (size_t v = 0; v < value_count && json_object_get(group, "value"); v++) {
            if (strcmp(get_text(group, "value"), values[v]) != 0)
                continue;
            check_section(group, &by_value[v]);
            checked++;
        }
    }
    ck_assert_uint_eq(checked, value_count);
}

static void check_page(const struct counts *counts)
{
    const char *page = RUN_OK(HICCUP, "report", "-o", "-");
    assert_contains(page, test_printf("%s frames and %s hiccups in %s of play",
                                      format_count(counts->all.frames).text,
                                      format_count(counts->all.hiccups).text,
                                      format_duration(counts->all.played_s).text));
    const char *table = strstr(page, "<th>Scene");
    ck_assert_ptr_nonnull(table);
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        const char *row = strstr(table, test_printf(">%.4s", scenes[i]));
        ck_assert_ptr_nonnull(row);
        row = test_printf("%.*s", (int)(strstr(row, "Per min") - row), row);
        const struct count *count = &counts->by_scene[i];
        assert_contains(row, test_printf("'Played'>%s<", format_duration(count->played_s).text));
        assert_contains(row, test_printf("'Hiccups'>%s<", format_count(count->hiccups).text));
    }
}

START_TEST(each_tools_totals_equal_a_count_of_the_frames)
{
    const struct scenario *scenario = &scenarios[(size_t)_i % COUNT_OF(scenarios)];
    struct rig rig = rig_start(test_printf("hang_after = 0\n%s", scenario->settings));
    struct counts counts = {0};
    uint64_t seed = (uint64_t)_i;
    for (size_t i = 0; i < SESSIONS; i++) {
        play(scenario, &seed, &counts);
        assert_account_balances(rig_event(&rig, "session_end", i));
    }

    const char *rows = RUN_OK(HICCUP, "export", "--json");
    check_export(rows, NULL, NULL, &counts.all);
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        check_export(rows, "scene", scenes[i], &counts.by_scene[i]);
    check_compare("scene", scenes, COUNT_OF(scenes), counts.by_scene, &counts.all);
    check_compare("quality_level", qualities, COUNT_OF(qualities), counts.by_quality, &counts.all);
    check_page(&counts);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, each_tools_totals_equal_a_count_of_the_frames, 0, 5);
    tcase_add_loop_test(soak, each_tools_totals_equal_a_count_of_the_frames, 5, 60);
}
