/*
 * What `hiccup report` makes of given events: whose time it is, when it was, and what is missing.
 */
#include "tests/support/page_events.h"
#include "tests/support/process.h"
#include "tests/support/stock.h"

#define THREE_CAUSES                                                                        \
    WINDOW "'present_max_frame_time':600.0,'worst_hiccup_cause':'io','hiccups_cause_io':1," \
           "'hiccups_cause_cpu':1,'hiccups_cause_gpu':1,"                                   \
           "'present_hiccups_in_thousand_frames':3,'present_hiccups_time':1000.0"

START_TEST(the_bar_divides_time_by_cause)
{
    page_begin_session("pirates", "1");
    page_add_report(THREE_CAUSES
                    ",'present_hiccups_time_io':600.0,"
                    "'present_hiccups_time_cpu':300.0,'present_hiccups_time_gpu':100.0");
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "<title>cpu 30.0%, io 60.0%, gpu 10.0%</title>");
    assert_contains(page, "was working<td>1<td>300 ms<");
    assert_lacks(strstr(page, "<body>"), "mixed");
}
END_TEST

START_TEST(old_events_give_each_cause_only_the_time_that_is_certain)
{
    page_begin_session("pirates", "1");
    page_add_report(STALLED_WINDOW);
    assert_contains(page_make(NULL, NULL), "<title>cpu 9.9%, io 90.1%</title>");

    page_begin_session("racers", "1");
    page_add_report(THREE_CAUSES);
    const char *page = page_make("--app", "racers");
    assert_contains(page, "<title>io 60.0%, mixed 40.0%</title>");
    assert_contains(page, "disk or paging<td>1<td>600 ms<");
    assert_contains(page, "was working<td>1<td>≥ 0 ms<");
    assert_contains(page, "by cause<td><td>400 ms<");
}
END_TEST

static void add_sessions(const char *app, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        page_begin_session(app, "1");
        page_add_report(CALM_WINDOW);
    }
}

START_TEST(games_get_the_charts_and_rows_that_others_do_not_need)
{
    for (unsigned game = 0; game < 5; game++)
        add_sessions(test_printf("game%u", game), game ? 1 : 2);
    add_sessions("busy", 6);
    const char *page = page_make(NULL, NULL);
    ck_assert_uint_eq(count_occurrences(page, "class='chart timeline'"), 12);
    assert_lacks(page, "with charts");

    add_sessions("busy", 294);
    page = page_make(NULL, NULL);
    ck_assert_uint_eq(count_occurrences(page, "class='chart timeline'"), 24);
    assert_contains(page, "The newest 234 of 300 sessions, 18 with charts.");
    ck_assert_uint_eq(count_occurrences(page, "with charts"), 1);
}
END_TEST

START_TEST(the_version_that_ran_longest_ago_is_the_one_left_out)
{
    /* The newest is the first by name. */
    for (unsigned hash = 0xfbeef; hash > 0x50000; hash -= 0x10000) {
        page_begin_session("pirates", test_printf("%x", hash));
        page_add_report(CALM_WINDOW);
    }
    const char *page = page_make(NULL, NULL);
    assert_contains(strstr(page, "<th><bdi>5beef<"), "<th><bdi>ebeef<");
    assert_lacks(page, "<th><bdi>fbeef<");
    assert_contains(page, "1 more not shown.");
}
END_TEST

START_TEST(a_hiccup_has_its_true_time_or_else_its_whole_window)
{
    page_begin_session("pirates", "1");
    page_add_event("hiccup", "'session_played_seconds':1.9,'hiccup_max_time':2000.0,"
                             "'hiccup_count':1,'hiccup_cause':'io'");
    page_add_report(STALLED_WINDOW ",'session_played_seconds':0.0");
    /* The daily cap has dropped the event of this window's worst hiccup. */
    page_add_event("hiccup", "'session_played_seconds':24.0,'hiccup_max_time':55.0,"
                             "'hiccup_count':4,'hiccup_cause':'cpu'");
    page_add_report(STALLED_WINDOW ",'session_played_seconds':15.0");
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "<circle class='io' cx='6.3%'");
    assert_contains(page, "<title>2000 ms, io, at 1.9 s</title>");
    assert_contains(page, "<circle class='cpu' cx='80.0%'");
    assert_contains(page, "<line class='span io' x1='50.0%' x2='100.0%'");
    assert_contains(page, "<title>2000 ms, io, between 15 s and 30 s</title>");
    assert_contains(page, "Hiccup, somewhere in this window");
    ck_assert_uint_eq(count_occurrences(page, "<li><b>"), 3);
    assert_contains(page, "1,800 frames and 10 hiccups");
}
END_TEST

START_TEST(since_leaves_a_sessions_times_as_they_were)
{
    add_sessions("earlier", 1);
    page_begin_session("pirates", "1");
    page_add_event("session_start", "'system_cpu_model':'Zen'");
    for (int i = 0; i < 5; i++)
        page_add_report(CALM_WINDOW ",'report_index':%d", i);
    page_add_report(STALLED_WINDOW ",'report_index':5");
    page_add_event("session_end", "'frames_total':5400,'end_reason':'exit'");
    const char *page = page_make("--since", "2026-01-31T12:07");
    assert_contains(page, "1 session, 900 frames and 5 hiccups in 15 s of play");
    assert_contains(page, "2000 ms, io, between 1:15 and 1:30");
    assert_contains(page, "leave out the first 1 min 15 s of play");
    assert_contains(page, "<summary>2026-01-31 12:01<");
    assert_contains(page, "<bdi>Zen<");
    assert_lacks(page, "earlier");
    assert_lacks(page, "not covered");
    assert_lacks(page, "too early");
    assert_contains(RUN(HICCUP, "report", "--since", "2026-02-01").err, "No stored event matches.");
}
END_TEST

START_TEST(times_that_lack_an_evicted_report_say_so)
{
    page_begin_session("pirates", "1");
    page_add_report(STALLED_WINDOW ",'report_index':7");
    assert_contains(page_make(NULL, NULL), "so they can be too early");

    page_begin_session("racers", "1");
    page_add_report(STALLED_WINDOW ",'report_index':240,'session_played_seconds':3600.5");
    const char *page = page_make("--app", "racers");
    assert_contains(page, "between 1:00:00.5 and 1:00:15.5");
    assert_lacks(page, "too early");
}
END_TEST

START_TEST(hangs_are_marked_as_exactly_as_they_are_known)
{
    page_begin_session("pirates", "1");
    page_add_event("hang", "'duration':5.0,'cause':'io','session_played_seconds':3.0");
    page_add_report(CALM_WINDOW);
    page_add_event("hang", "'duration':5.0,'cause':'cpu'");
    page_add_report(CALM_WINDOW);
    page_add_event("hang", "'duration':5.0,'cause':'blocked'");
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "<line class='hang' x1='10.0%'");
    assert_contains(page, "Hang, io, at 3 s");
    assert_contains(page, "<rect class='hang' x='50.0%' width='50.0%'");
    assert_contains(page, "Hang, cpu, between 15 s and 30 s");
    assert_contains(page, "Hang, blocked, after 30 s");

    page_add_event("session_end", CALM_WINDOW ",'hung_for':9.0,'end_reason':'abnormal'");
    assert_contains(page_make(NULL, NULL), "Hang, blocked, at 45 s");
}
END_TEST

START_TEST(frames_that_no_event_covers_are_counted)
{
    page_begin_session("pirates", "1");
    page_add_event("cut_report", STALLED_WINDOW ",'frames_missed':7");
    page_add_report(CALM_WINDOW ",'frames_missed':7");
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "1,800 frames and 5 hiccups in 30 s of play");
    assert_contains(page, "7 more frames are not covered.");

    page_add_event("session_end", "'frames_total':3007,'frames_discarded':2100,'frames_lost':7");
    assert_contains(page_make(NULL, NULL), "1,207 more frames are not covered.");
}
END_TEST

/* One item of `frame_parts`, which is JSON within a string. */
static const char *part(const char *value, double from_s, double played_s)
{
    return test_printf("{\\'key\\':\\'scene\\',%s\\'session_played_seconds\\':%g,"
                       "\\'total_time\\':%g,\\'present_samples_amount\\':%g}",
                       value ? test_printf("\\'value\\':\\'%s\\',", value) : "", from_s, played_s,
                       60 * played_s);
}

START_TEST(scenes_within_a_window_get_an_order_only_if_it_is_known)
{
    page_begin_session("pirates", "1");
    page_add_report(CALM_WINDOW ",'session_played_seconds':0.0,'frame_parts':'[%s,%s,%s,%s]'",
                    part("menu", 6, 9), part("boss", 3, 3), part("", 0, 1), part(NULL, 1, 2));
    /* From the menu to the map and back. */
    page_add_report(CALM_WINDOW ",'session_played_seconds':15.0,'frame_parts':'[%s,%s]'",
                    part("menu", 15, 10), part("map", 20, 5));
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "<ol class='scenes'><li><span>3 s to 6 s</span><bdi>boss</bdi>"
                          "<li><span>6 s to 15 s</span><bdi>menu</bdi>"
                          "<li><span>15 s to 30 s</span><bdi>menu + map</bdi></ol>");
    assert_contains(page, ">menu</bdi><td data-label='Played'>19 s<");
    assert_contains(page, ">no scene</bdi><td data-label='Played'>1 s<");
    assert_contains(page, ">not known</bdi><td data-label='Played'>2 s<");
    assert_lacks(page, "counts whole");
}
END_TEST

START_TEST(an_old_report_names_a_hiccups_scene_only_if_the_scene_began_before_it)
{
    page_begin_session("pirates", "1");
    page_add_report(CALM_WINDOW ",'scene':'boss'");
    page_add_report(STALLED_WINDOW ",'scene':'boss'");
    page_add_report(STALLED_WINDOW ",'scene':'menu'");
    const char *page = page_make(NULL, NULL);
    assert_contains(page, "in <bdi>boss<");
    assert_lacks(page, "in <bdi>menu<");
    assert_contains(page, "counts whole for the scene at its last frame");
}
END_TEST

START_TEST(odd_times_of_hiccups_hangs_and_scenes_leave_the_page_whole)
{
    static const char *const values[] = {"0", "-1", "1e-300", "7", "1e15", "1e300", "null"};
    static const char *const names[] = {"hiccup", "hang", "cut_report", "session_end"};
    uint64_t seed = 16;
    for (unsigned i = 0; i < 240; i++) {
        const char *odd[5];
        for (size_t k = 0; k < COUNT_OF(odd); k++)
            odd[k] = values[test_random_below(&seed, COUNT_OF(values))];
        if (i % 10 == 0)
            page_begin_session("pirates", "1");
        size_t type = test_random_below(&seed, COUNT_OF(names));
        page_add_event(names[type],
                       "'session_played_seconds':%s,'hiccup_max_time':%s,'duration':%s,"
                       "'total_time':%s,'hung_for':%s,'present_samples_amount':%d,"
                       "'present_hiccups_in_thousand_frames':1,'frame_parts':'[%s,%s]'",
                       odd[0], odd[1], odd[2], odd[3], odd[4], type >= 2, part("a", 7, 1e15),
                       i % 3 ? part("b", 0, 7) : "7");
    }
    const char *body = strstr(page_make(NULL, NULL), "<body>");
    assert_contains(body, "24 sessions");
    assert_lacks(body, "nan");
    assert_lacks(body, "inf");
    assert_lacks(body, "width='-");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_bar_divides_time_by_cause);
    tcase_add_test(quick, old_events_give_each_cause_only_the_time_that_is_certain);
    tcase_add_test(quick, games_get_the_charts_and_rows_that_others_do_not_need);
    tcase_add_test(quick, the_version_that_ran_longest_ago_is_the_one_left_out);
    tcase_add_test(quick, a_hiccup_has_its_true_time_or_else_its_whole_window);
    tcase_add_test(quick, since_leaves_a_sessions_times_as_they_were);
    tcase_add_test(quick, times_that_lack_an_evicted_report_say_so);
    tcase_add_test(quick, hangs_are_marked_as_exactly_as_they_are_known);
    tcase_add_test(quick, frames_that_no_event_covers_are_counted);
    tcase_add_test(quick, scenes_within_a_window_get_an_order_only_if_it_is_known);
    tcase_add_test(quick, an_old_report_names_a_hiccups_scene_only_if_the_scene_began_before_it);
    tcase_add_test(quick, odd_times_of_hiccups_hangs_and_scenes_leave_the_page_whole);
}
