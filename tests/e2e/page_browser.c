/* The page of `hiccup report` in headless Chromium: on a desktop, on a phone, on paper, by keys. */
#include "tests/support/browser.h"
#include "tests/support/page_events.h"

#define PHONE_PX 390
/* A4, less the margins that Chromium prints with. */
#define PAPER_PX 718

#define NIGHTLY "2026.12.25-nightly."
#define DUNGEON "res://content/levels/campaign/chapter_03/the_sunken_cathedral/dungeon_"

/* Two games with long names, odd names and every part that the page has. */
static struct browser *open_page(void)
{
    test_needs_browser();
    page_begin_session("racers", "");
    page_add_report(CALM_WINDOW);
    page_begin_session("pirates", NIGHTLY "1");
    for (int i = 0; i < 300; i++)
        page_add_report(CALM_WINDOW ",'system_used_memory':12000.0,'gpu_used_memory':800.0");
    page_add_event("hang", "'duration':5.0,'cause':'blocked'");
    page_add_event("session_end", "'end_reason':'abnormal','hung_for':8.0");
    page_begin_session("pirates", NIGHTLY "2");
    page_add_event(
        "hiccup",
        "'session_played_seconds':1.9,'hiccup_max_time':2000.0,'hiccup_count':1,"
        "'hiccup_lost_time':1950.0,'hiccup_stack':'0:4a1e0+9c 0:2b70+1f3',"
        "'hiccup_modules':'game:elf:8f2c41:libpirates_campaign_gameplay_release_x86_64.so',"
        "'hiccup_file':'" DUNGEON "a.pak',"
        "'hiccup_cause':'io','hiccup_zone':'load_map','scene':'" DUNGEON "a.tscn'");
    page_add_report(STALLED_WINDOW ",'session_played_seconds':0.0,'scene':'" DUNGEON "a.tscn'");
    for (int i = 1; i < 6; i++)
        page_add_report(STALLED_WINDOW ",'session_played_seconds':%d,'scene':'" DUNGEON "b.tscn'",
                        15 * i);
    page_make(NULL, NULL);
    return browser_open(PAGE);
}

/* The classes of all that leaves its card or the page, or is cut off or scrolls within itself. */
#define OVERFLOWING                                                                               \
    "all('html, body *:not(svg *), svg text').filter(e => {"                                      \
    "  const box = e.getBoundingClientRect(), limit = (e.parentElement?.closest('.card') ?? "     \
    "    document.documentElement).getBoundingClientRect();"                                      \
    "  return box.width && (box.left < limit.left || box.right > limit.right ||"                  \
    "    (e instanceof HTMLElement && e.scrollWidth > e.clientWidth + 1));"                       \
    "}).slice(0, 9).map(e => e.tagName + '.' + e.getAttribute('class') + ' ' + text(e).slice(0, " \
    "30))"

#define OVERLAPPING_LABELS                                                                  \
    "all('.chart').flatMap(chart => {"                                                      \
    "  const labels = all('svg text').filter(e => chart.contains(e) && e.getBBox().width);" \
    "  return labels.filter(a => labels.some(b => {"                                        \
    "    const p = a.getBoundingClientRect(), q = b.getBoundingClientRect();"               \
    "    return a != b && p.left < q.right && q.left < p.right &&"                          \
    "      Math.abs(p.top - q.top) < 10;"                                                   \
    "  })).map(text)})"

#define SMALLEST_LABEL_PX                                                                       \
    "Math.min(...all('svg text').filter(e => e.getBBox().width).map(e => e.getScreenCTM().a * " \
    "parseFloat(getComputedStyle(e).fontSize)))"

static void assert_all_fits(struct browser *browser, unsigned width_px, const char *label_px)
{
    browser_set_width(browser, width_px);
    const char *overflowing = browser_evaluate(browser, OVERFLOWING);
    ck_assert_msg(!*overflowing, "at %u px: %s", width_px, overflowing);
    const char *overlapping = browser_evaluate(browser, OVERLAPPING_LABELS);
    ck_assert_msg(!*overlapping, "at %u px: %s", width_px, overlapping);
    ck_assert_str_eq(browser_evaluate(browser, SMALLEST_LABEL_PX), label_px);
}

START_TEST(nothing_is_cut_off_or_shrunk_at_any_width_or_on_paper)
{
    /* Both sides of each width at which the layout changes. */
    static const unsigned widths_px[] = {360, PHONE_PX, 760, 761, 1099, 1100, 1280};
    struct browser *browser = open_page();
    browser_evaluate(browser, "document.querySelectorAll('details').forEach(e => e.open = true)");
    for (size_t i = 0; i < COUNT_OF(widths_px); i++)
        assert_all_fits(browser, widths_px[i], "12");

    browser_set_media(browser, "print", "dark");
    assert_all_fits(browser, PAPER_PX, "10");
    ck_assert_str_eq(browser_evaluate(browser, "getComputedStyle(document.body).color"),
                     "rgb(27, 32, 40)");
    browser_close(browser);
}
END_TEST

START_TEST(on_a_phone_each_figure_has_its_label_and_its_rows_name)
{
    struct browser *browser = open_page();
    browser_set_width(browser, PHONE_PX);
    ck_assert_str_eq(browser_evaluate(browser,
                                      "[...all('.row')[0].cells].map(e => "
                                      "getComputedStyle(e, '::before').content + text(e))"),
                     "none" DUNGEON "a.tscn,\"Played\"15 s,\"FPS\"60.0,\"Median ms\"16.5,"
                     "\"p99 ms\"16.5,\"Worst ms\"2000,\"Hiccups\"5,\"Per min\"20.0,"
                     "\"Time in hiccups\"14.8%");
    browser_close(browser);
}
END_TEST

START_TEST(similar_names_show_where_they_differ_and_none_is_blank)
{
    struct browser *browser = open_page();
    ck_assert_str_eq(browser_texts(browser, "td[data-label=Version]"),
                     NIGHTLY "2|" NIGHTLY "1|no version");
    ck_assert_str_eq(browser_texts(browser, ".row th bdi"),
                     DUNGEON "a.tscn|" DUNGEON "b.tscn|no scene|" NIGHTLY "2|" NIGHTLY "1");
    ck_assert_str_eq(browser_texts(browser, ".scene"), "…a.tscn|…b.tscn");
    browser_close(browser);
}
END_TEST

START_TEST(bars_and_marks_are_drawn_where_their_figures_say)
{
    struct browser *browser = open_page();
    for (unsigned width_px = PHONE_PX; width_px < 1400; width_px += 900) {
        browser_set_width(browser, width_px);
        ck_assert_str_eq(
            browser_evaluate(browser, "(100 * all('.share .io')[0].getBoundingClientRect().width / "
                                      "all('.share svg')[0].clientWidth).toFixed()"),
            "90");
        /* In seconds of the session's 90. */
        ck_assert_str_eq(
            browser_evaluate(browser, "all('circle, line.span').slice(0, 2).map(e => {"
                                      "  const box = e.getBBox();"
                                      "  const xs = e.r ? [box.x + box.width / 2] :"
                                      "    [box.x, box.x + box.width];"
                                      "  return xs.map(x => (90 * x / e.closest('svg').clientWidth)"
                                      "    .toFixed(1)).join('-')})"),
            "1.9,15.0-30.0");
    }
    browser_close(browser);
}
END_TEST

static void tab_to(struct browser *browser, const char *text)
{
    browser_press(browser, "Tab");
    ck_assert_str_eq(browser_evaluate(browser, "text(document.activeElement)"), text);
    ck_assert_str_eq(
        browser_evaluate(browser, "getComputedStyle(document.activeElement).outlineStyle"),
        "solid");
}

START_TEST(keys_and_screen_readers_reach_every_hiccup_and_hang)
{
    struct browser *browser = open_page();
    ck_assert_str_eq(browser_evaluate(browser, "text(all('.marks li')[0])"),
                     "2000 ms io at 1.9 s in " DUNGEON "a.tscn, zone load_map");
    const char *names = browser_accessible_names(browser);
    assert_contains(names, "\nat 1.9 s\n");
    assert_contains(names, "\ncpu 9.9%, io 90.1%\n");

    tab_to(browser, "pirates");
    tab_to(browser, "racers");
    tab_to(browser, "libpirates_campaign_gameplay_release_x86_64.so+0x4a1e0 io 1,950 ms lost 1 "
                    "hiccup worst 2,000 ms");
    tab_to(browser, "(no hiccup event tells these apart) unexplained 0 ms lost 29 hiccups");
    tab_to(browser, "2026-01-31 17:03");
    tab_to(browser, "1 more");
    assert_lacks(browser_texts(browser, ".marks li"), "between 1:15 and 1:30");
    browser_press(browser, "Enter");
    assert_contains(browser_texts(browser, ".marks li"), "2000 ms io between 1:15 and 1:30");
    tab_to(browser, "Scenes in order");
    browser_press(browser, "Enter");
    ck_assert_str_eq(browser_texts(browser, ".scenes li"),
                     "0 s to 15 s " DUNGEON "a.tscn|15 s to 1:30 " DUNGEON "b.tscn");

    tab_to(browser, "2026-01-31 12:01");
    assert_lacks(browser_texts(browser, ".marks li"), "Hang");
    browser_press(browser, "Enter");
    assert_contains(browser_texts(browser, ".marks li"),
                    "Hang blocked at 1:15:00 frozen for at least 5 s");
    browser_close(browser);
}
END_TEST

START_TEST(the_page_follows_the_readers_colour_scheme)
{
    const char *background = "getComputedStyle(document.body).backgroundColor";
    struct browser *browser = open_page();
    ck_assert_str_eq(browser_evaluate(browser, background), "rgb(244, 245, 247)");
    browser_set_media(browser, "screen", "dark");
    ck_assert_str_eq(browser_evaluate(browser, background), "rgb(16, 19, 24)");
    browser_close(browser);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, nothing_is_cut_off_or_shrunk_at_any_width_or_on_paper);
    tcase_add_test(quick, on_a_phone_each_figure_has_its_label_and_its_rows_name);
    tcase_add_test(quick, similar_names_show_where_they_differ_and_none_is_blank);
    tcase_add_test(quick, bars_and_marks_are_drawn_where_their_figures_say);
    tcase_add_test(quick, keys_and_screen_readers_reach_every_hiccup_and_hang);
    tcase_add_test(quick, the_page_follows_the_readers_colour_scheme);
}
