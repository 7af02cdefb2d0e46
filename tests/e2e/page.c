/* `hiccup report` on sessions that the real daemon recorded, and on large and odd stores. */
#include <hiccup.h>

#include "daemon/store/private.h"
#include "tests/support/browser.h"
#include "tests/support/old_release.h"
#include "tests/support/page_events.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static void end_session(void)
{
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    hiccup_shutdown();
}

/* One window of a second: `stalls` frames of 100 ms, and frames of 10 ms. */
static void play_second(const char *scene, int cause, unsigned stalls)
{
    hiccup_set_string("scene", scene);
    for (unsigned i = 0; i < stalls; i++) {
        hiccup_note_stall(cause, MS(90));
        hiccup_frame_submit(MS(100), MS(100));
    }
    play_frames(100 - 10 * stalls, MS(10));
}

/* 4 s and 373 frames. It leaves no daemon running. */
static void record_session(const char *app, const char *version, const char *bad_scene)
{
    struct rig rig = rig_start("interval = 1s");
    hiccup_init(app, version);
    hiccup_set_string("quality_level", bad_scene);
    play_second("menu", 0, 0);
    play_second("harbour", HICCUP_CAUSE_IO, 1);
    play_second("harbour", 0, 0);
    play_second(bad_scene, HICCUP_CAUSE_SHADER, 2);
    end_session();
    rig_event(&rig, "session_end", 0);
    rig_stop(&rig);
}

/* The page without the labels that its cells have for phones. */
static const char *without_labels(const char *page)
{
    char *text = test_keep(xstrdup(page));
    for (char *label = text; (label = strstr(label, " data-label="));) {
        const char *end = strchr(label, '>');
        memmove(label, end, strlen(end) + 1);
    }
    return text;
}

START_TEST(the_page_adds_up_a_session)
{
    record_session("pirates", "1.2", "market");
    const char *page = without_labels(page_make(NULL, NULL));
    assert_contains(page, "1 session, 373 frames and 3 hiccups in 4 s of play");
    assert_contains(page, "Frame rate<dd>93.2 ");
    assert_contains(page, "Median frame<dd>10.0 ");
    assert_contains(page, "Worst frame<dd>100.0 ");
    assert_contains(page, "Hiccups a minute<dd>45.0 ");
    assert_contains(page, "creating pipelines<td>2<");
    assert_contains(page, "disk or paging<td>1<");
    assert_contains(page, "not recorded<td>0<");
    assert_contains(page, ">exit<");
    assert_contains(page, ">Resident<");

    const char *rest = strstr(page, ">market</bdi><td>1 s<td>82.0<td>10.0<td>99.");
    assert_contains(rest, "<span>20.0%</span>");
    rest = strstr(rest, ">harbour</bdi><td>2 s<td>95.5<");
    assert_contains(rest, "<span>5.0%</span>");
    assert_contains(rest, ">menu</bdi><td>1 s<td>100.0<");
    assert_lacks(page, sandbox_path(""));
}
END_TEST

static void stall(int cause, double ms)
{
    hiccup_note_stall(cause, MS(0.9 * ms));
    hiccup_frame_submit(MS(ms), MS(ms));
}

/* Two levels of 10 s with a loading pause after each. The first has ten frames of 200 ms. */
static void play_short_levels(struct rig *rig)
{
    hiccup_init("pirates", "1");
    for (int level = 0; level < 2; level++) {
        for (int i = 0; i < 10 && !level; i++)
            stall(HICCUP_CAUSE_SHADER, 200);
        play_frames(level ? 1000 : 800, MS(10));
        hiccup_pause(HICCUP_LOADING);
        hiccup_resume(HICCUP_LOADING);
    }
    play_frames(100, MS(10));
    end_session();
    rig_event(rig, "session_end", 0);
    rig_stop(rig);
}

START_TEST(stutters_before_a_pause_count)
{
    struct rig rig = rig_start("");
    play_short_levels(&rig);
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "1 session, 1,910 frames and 10 hiccups in 21 s of play");
    assert_contains(page, "creating pipelines<td>10<td>2,000 ms<");
    assert_lacks(page, "not covered");
}
END_TEST

START_TEST(frames_that_the_first_release_cut_are_said_to_be_missing)
{
    struct rig rig = old_rig_start("");
    play_short_levels(&rig);
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "1 session, 100 frames and 0 hiccups");
    assert_contains(page, "1,810 more frames are not covered.");
}
END_TEST

START_TEST(stalls_have_their_own_scene_time_and_share_of_the_bar)
{
    struct rig rig = rig_start("");
    hiccup_init("pirates", "1");
    hiccup_set_string("scene", "boss");
    play_frames(190, MS(10));
    stall(HICCUP_CAUSE_IO, 2000);
    for (int i = 0; i < 4; i++)
        stall(HICCUP_CAUSE_CPU, 55);
    play_frames(88, MS(10));
    hiccup_set_string("scene", "menu");
    play_frames(1000, MS(10));
    end_session();
    rig_event(&rig, "session_end", 0);
    rig_stop(&rig);

    const char *page = without_labels(page_make(NULL, NULL));
    assert_contains(page, ">boss</bdi><td>5 s<td>56.6<td>10.0<td>55.6<td>2000<td>5<td>60.0<");
    assert_contains(page, ">menu</bdi><td>10 s<td>100.0<td>10.0<td>10.0<td>10.0<td>0<");
    assert_contains(page, "<title>cpu 9.9%, io 90.1%</title>");
    assert_contains(page, "<title>2000 ms, io, at 1.9 s</title>");
    assert_contains(page, "<span>0 s to 5 s</span><bdi>boss</bdi><li><span>5 s to 15 s<");
    assert_lacks(page, "somewhere in this window");
}
END_TEST

START_TEST(each_scenes_row_equals_a_direct_count_of_a_seeded_stream)
{
    static const char *const scenes[] = {"boss", "menu", "caves"};
    struct {
        double frames, ms, hiccups;
    } counts[COUNT_OF(scenes)] = {0};
    uint64_t seed = 16 + (uint64_t)_i;
    struct rig rig = rig_start("interval = 3s");
    hiccup_init("pirates", "1");
    for (int run = 0; run < 40; run++) {
        size_t scene = test_random_below(&seed, COUNT_OF(scenes));
        hiccup_set_string("scene", scenes[scene]);
        for (uint64_t left = 1 + test_random_below(&seed, 150); left--;) {
            double ms = test_random_below(&seed, 40) ? 16 : 120;
            hiccup_frame_submit(MS(ms), MS(ms));
            counts[scene].frames++;
            counts[scene].ms += ms;
            counts[scene].hiccups += ms > 50;
        }
        if (test_random_below(&seed, 3) == 0) {
            hiccup_pause(HICCUP_LOADING);
            hiccup_resume(HICCUP_LOADING);
        }
        /* Often enough that the ring loses no frame. */
        if (run % 5 == 4)
            ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    }
    end_session();
    rig_event(&rig, "session_end", 0);
    rig_stop(&rig);

    const char *page = without_labels(page_make(NULL, NULL));
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        double played_s = counts[i].ms / 1000;
        const char *row =
            strstr(page, test_printf("<th><bdi>%s</bdi><td>%.0f s<td>%.1f<", scenes[i], played_s,
                                     counts[i].frames / played_s));
        ck_assert_msg(row, "no row of %s with %g s", scenes[i], played_s);
        assert_contains(test_keep(strndup(row, strcspn(row, "%"))),
                        test_printf("<td>120.0<td>%.0f<", counts[i].hiccups));
    }
    assert_lacks(page, "not covered");
}
END_TEST

static void hang_and_die(void *unused)
{
    (void)unused;
    hiccup_init("pirates", "1.3");
    for (int i = 0; i < 3; i++) {
        hiccup_frame_begin();
        usleep(1000);
        hiccup_frame_end();
    }
    hiccup_flush(PATIENCE_S * 1000);
    pause();
}

START_TEST(a_hang_and_a_crash_stand_out)
{
    struct rig rig = rig_start("hang_after = 1s");
    pid_t game = process_fork(hang_and_die, NULL);
    rig_event(&rig, "hang", 0);
    assert_contains(page_make(NULL, NULL), ">not ended</span> <span class='alarm'>1 hang<");
    kill(game, SIGKILL);
    process_wait(game);
    rig_event(&rig, "session_end", 0);
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "Hangs<dd>1 ");
    assert_contains(page, "Abnormal ends<dd>1 ");
    assert_contains(page, "1 session, 3 frames");
    assert_contains(page, "Ended frozen for");
    rig_stop(&rig);
}
END_TEST

START_TEST(filters_choose_what_the_page_covers)
{
    record_session("pirates", "1.9", "market");
    record_session("pirates", "1.10", "market");
    record_session("racers", "2", "market");
    const char *page = page_make(NULL, NULL);
    assert_contains(strstr(page, "<h2><bdi>racers<"), "<h2><bdi>pirates</bdi></h2>");
    assert_contains(page, "2 sessions, 746 frames");
    assert_contains(strstr(page, "<th><bdi>1.10<"), "<th><bdi>1.9<");
    assert_lacks(page_make("--app", "pirates"), "racers");
    assert_contains(page_make("--app-version", "1.9"), "<title>pirates: hiccup report<");
    ck_assert_str_eq(RUN_OK(HICCUP, "report"), page_make(NULL, NULL));
}
END_TEST

START_TEST(a_failure_names_its_cause_and_spares_the_old_page)
{
    test_write_file(PAGE, "old");
    struct outcome outcome = RUN(HICCUP, "report", "-o", PAGE);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "No events are stored.");
    record_session("pirates", "1.2", "market");
    assert_contains(RUN(HICCUP, "report", "-o", PAGE, "--app", "x").err,
                    "No stored event matches.");
    ck_assert_str_eq(test_read_file(PAGE), "old");

    outcome = RUN(HICCUP, "report", "-o", "/dev/full");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "cannot write /dev/full: No space left on device");
    assert_contains(RUN(HICCUP, "report", "-o", "no/page.html").err, "No such file or directory");
    ck_assert_int_eq(RUN(HICCUP, "report", PAGE).status, 2);
}
END_TEST

#define HOSTILE "'\"></title></svg></style><img src=x><script>x</script>&lt;%s"

START_TEST(names_stay_text)
{
    record_session("a" HOSTILE, "v" HOSTILE, "s" HOSTILE "\xe2\x80\xae\xff\033");
    const char *page = page_make(NULL, NULL);
    assert_lacks(page, "<img");
    assert_lacks(page, "<script");
    assert_contains(page, "title='s&#39;&#34;&#62;&#60;/title");
    assert_contains(page, "&#38;lt;%s���</bdi>");
}
END_TEST

START_TEST(chromium_shows_hostile_names_as_text)
{
    test_needs_browser();
    record_session("a" HOSTILE, "v" HOSTILE, "s" HOSTILE);
    page_make(NULL, NULL);
    struct browser *browser = browser_open(PAGE);
    ck_assert_str_eq(browser_evaluate(browser, "document.title"), "a" HOSTILE ": hiccup report");
    ck_assert_str_eq(browser_texts(browser, "h2"), "a" HOSTILE);
    ck_assert_str_eq(browser_texts(browser, "td[data-label=Version]"), "v" HOSTILE);
    ck_assert_str_eq(browser_texts(browser, ".row th bdi"), "s" HOSTILE "|harbour|menu");
    ck_assert_str_eq(browser_texts(browser, ".scene"), "menu|harbour|s" HOSTILE);
    ck_assert_str_eq(browser_evaluate(browser, "document.querySelectorAll('img, script').length"),
                     "0");
    browser_close(browser);
}
END_TEST

static void add_event(struct store *store, const char *json)
{
    store_add(store, &(struct store_record){STORE_EVENT,
                                            STORE_HISTORY,
                                            {geteuid(), "pirates"},
                                            "1.2",
                                            "",
                                            "performance_report",
                                            1,
                                            json});
}

static struct store *begin_adding(void)
{
    struct store *store = stock_open(STORE_OWNER);
    store_begin(store, STORE_WRITES);
    return store;
}

static void end_adding(struct store *store)
{
    struct buffer why = {0};
    ck_assert_int_eq(store_end(store, &why), 0);
    store_close(store);
}

/*
 * Copies of a real report with two hiccups, each in a scene of its own: 2,500 sessions of one, then
 * 23 of 150, which fill a chart, and one of 4,050.
 */
static void store_10000_reports(void)
{
    record_session("pirates", "1.2", "market");
    const char *text = RUN_OK(HICCUP, "events", "--json", "--event=performance_report", "-n1");
    cJSON *event = json_parse(text, strlen(text)), *properties = json_get(event, "properties");
    cJSON_DeleteItemFromObject(properties, "samples");
    json_add_text(properties, "session_id", "SSSSSS");
    json_add_text(properties, "scene", "NNNNNN");
    json_add_text(event, "timestamp", "2100-01-01T00:00:00.TTTTTT");
    json_add_text(properties, "session_played_seconds", "PPPP");
    char *json = json_print(event), *played_s = strstr(json, "\"PPPP\"");
    char *places[] = {strstr(json, "SSSSSS"), strstr(json, "TTTTTT"), strstr(json, "NNNNNN")};
    cJSON_Delete(event);

    RUN_OK("rm", "-r", STOCK_DIR);
    struct store *store = begin_adding();
    for (unsigned i = 0; i < 10000; i++) {
        unsigned session = i < 2500 ? i : 2500 + (unsigned)min_u64((i - 2500) / 150, 23);
        for (size_t k = 0; k < COUNT_OF(places); k++)
            memcpy(places[k], test_printf("%06u", k < 2 ? session : i), 6);
        memcpy(played_s, test_printf("%6u", i), 6);
        add_event(store, json);
    }
    end_adding(store);
    free(json);
}

START_TEST(ten_thousand_reports_make_a_small_page_that_chromium_shows)
{
    store_10000_reports();
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "2,524 sessions, 820,000 frames and 20,000 hiccups in 2 h 46 min");
    assert_contains(page, "The newest 240 of 2,524 sessions, 24 with charts.");
    assert_contains(page, "9,990 more not shown.");
    assert_contains(page, "<code>002523</code>");
    assert_contains(page, "3,930 shorter not shown.");
    ck_assert_uint_lt(strlen(page), 2 * MIB);

    test_needs_browser();
    struct browser *browser = browser_open(PAGE);
    ck_assert_str_eq(browser_evaluate(browser, "document.querySelectorAll('line.span').length"),
                     "2880");
    browser_close(browser);
}
END_TEST

START_TEST(odd_figures_and_many_games_leave_the_page_whole)
{
    static const char *const values[] = {"0", "-1", "1e-300", "1e15", "1e300", "\"x\"", "null"};
    static const char *const keys[] = {
        "total_time",
        "present_max_frame_time",
        "hiccups_threshold",
        "present_hiccups_time",
        "hiccups_cause_io",
        "present_hiccups_in_thousand_frames",
        "system_used_memory",
        "gpu_used_memory",
        "session_played_seconds",
        "present_hiccups_time_cpu",
        "report_index",
        "frames_total",
    };
    static const char *const histograms[] = {"5:3:", "5:0:-638A1333A", "5:0:100A", "nonsense"};
    struct store *store = begin_adding();
    add_event(store, "{}");
    uint64_t seed = 8;
    for (unsigned i = 0; i < 400; i++) {
        struct buffer json = {0};
        buffer_printf(&json,
                      "{\"context\":{\"app\":{\"name\":\"game%u\"}},\"properties\":{"
                      "\"session_id\":\"%u\",\"present_frame_time_histogram\":\"%s\",",
                      i % 20, i % 200, histograms[test_random_below(&seed, COUNT_OF(histograms))]);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            buffer_printf(&json, "\"%s\":%s,", keys[k],
                          values[test_random_below(&seed, COUNT_OF(values))]);
        buffer_add_text(&json, "\"present_samples_amount\":3}}");
        add_event(store, json.data);
        buffer_free(&json);
    }
    end_adding(store);

    const char *body = strstr(page_make(NULL, NULL), "<body>");
    assert_contains(body, "The 12 games that ran last, of 21.");
    assert_lacks(body, "nan");
    assert_lacks(body, "inf");
    assert_lacks(body, "width='-");
}
END_TEST

START_TEST(without_session_events_no_end_is_known)
{
    struct rig rig = rig_start("interval = 1s\nsession_events = false");
    hiccup_init("pirates", "1");
    play_second("menu", 0, 0);
    end_session();
    rig_event(&rig, "performance_report", 0);
    rig_stop(&rig);
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "Abnormal ends<dd>- ");
    assert_lacks(page, "not ended");

    record_session("pirates", "1", "market");
    assert_contains(page_make(NULL, NULL), "Abnormal ends<dd>0 <small>of 1 known<");
}
END_TEST

START_TEST(frames_lost_after_the_last_window_count_once_with_the_others)
{
    static const char format[] = "{\"event\":\"%s\",\"context\":{\"app\":{\"name\":\"pirates\"}},"
                                 "\"properties\":{\"session_id\":\"1\",%s}}";
    const char *window = "\"total_time\":1.0,\"present_samples_amount\":60,\"frames_missed\":300";
    struct store *store = begin_adding();
    add_event(store, test_printf(format, "performance_report", window));
    add_event(store, test_printf(format, "performance_report", window));
    end_adding(store);
    assert_contains(page_make(NULL, NULL), "Frames lost<dd><bdi>600<");

    store = begin_adding();
    add_event(store, test_printf(format, "session_end", "\"frames_lost\":750"));
    end_adding(store);
    assert_contains(page_make(NULL, NULL), "Frames lost<dd><bdi>750<");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_page_adds_up_a_session);
    tcase_add_test(quick, stutters_before_a_pause_count);
    tcase_add_test(quick, frames_that_the_first_release_cut_are_said_to_be_missing);
    tcase_add_test(quick, stalls_have_their_own_scene_time_and_share_of_the_bar);
    tcase_add_loop_test(quick, each_scenes_row_equals_a_direct_count_of_a_seeded_stream, 0, 3);
    tcase_add_test(quick, a_hang_and_a_crash_stand_out);
    tcase_add_test(quick, filters_choose_what_the_page_covers);
    tcase_add_test(quick, a_failure_names_its_cause_and_spares_the_old_page);
    tcase_add_test(quick, names_stay_text);
    tcase_add_test(quick, chromium_shows_hostile_names_as_text);
    tcase_add_test(quick, ten_thousand_reports_make_a_small_page_that_chromium_shows);
    tcase_add_test(quick, odd_figures_and_many_games_leave_the_page_whole);
    tcase_add_test(quick, without_session_events_no_end_is_known);
    tcase_add_test(quick, frames_lost_after_the_last_window_count_once_with_the_others);
}
