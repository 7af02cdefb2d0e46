/* Which sessions raise which alerts. */
#include "common/base/array.h"
#include "server/alerts/rules.h"
#include "tests/support/test.h"

#define TODAY 20000
#define PLAY(...) play((struct play){__VA_ARGS__})

/* Each player plays once. Members that are 0 have the default beside them. */
struct play {
    uint32_t version;
    unsigned players;
    int days_ago;
    double hours;    /* 1 */
    double hiccups;  /* 10 an hour, each losing 0.1 s; it varies by half between the players */
    double frame_ms; /* 16 */
    unsigned hang_percent;  /* of the players, who hang once */
    unsigned crash_percent; /* likewise */
    double stutter_share;   /* of their lost time */
    unsigned sessions;      /* if set, one player plays so many */
};

static struct recent_stutter stutter;
static bool stutter_could_show = true;
static uint32_t resolved_in = NO_VERSION;

static bool could_show(const struct recent *recent, size_t index, uint32_t version)
{
    (void)recent, (void)index, (void)version;
    return stutter_could_show;
}

static bool is_resolved_in(const struct recent *recent, size_t index, uint32_t version)
{
    (void)recent, (void)index;
    return version >= resolved_in;
}

static struct recent recent = {.today = TODAY,
                               .version_count = 4,
                               .stutters = &stutter,
                               .stutter_count = 1,
                               .could_show = could_show,
                               .is_resolved_in = is_resolved_in};

static void play(struct play play)
{
    double hours = play.hours > 0 ? play.hours : 1;
    for (unsigned i = 0; i < play.players + play.sessions; i++) {
        double hiccups = hours * (play.hiccups > 0 ? play.hiccups : 10) * (0.5 + i % 5 / 4.0);
        struct recent_session session = {recent.player_count + (play.sessions ? 0 : i),
                                         play.version,
                                         TODAY - play.days_ago,
                                         {{0, 0}}};
        session.rates[RATE_HICCUPS] = (struct ratio){hiccups, hours};
        session.rates[RATE_LOST_S] = (struct ratio){hiccups / 10, hours};
        session.rates[RATE_HANGS] = (struct ratio){i % 100 < play.hang_percent, hours};
        session.rates[RATE_ABNORMAL_ENDS] = (struct ratio){i % 100 < play.crash_percent, hours};
        session.rates[RATE_FRAME_MS] =
            (struct ratio){hours * (play.frame_ms > 0 ? play.frame_ms : 16), hours};
        if (play.stutter_share > 0) {
            stutter.losses = array_grow(stutter.losses, stutter.loss_count, sizeof(struct loss));
            stutter.losses[stutter.loss_count++] =
                (struct loss){recent.session_count, hiccups / 10 * play.stutter_share};
        }
        recent.sessions = array_grow(recent.sessions, recent.session_count, sizeof session);
        recent.sessions[recent.session_count++] = session;
    }
    recent.player_count += play.sessions ? 1 : play.players;
}

/* Each symptom as "KIND VERSION/BASELINE", or with the days ago instead. */
static const char *symptoms(void)
{
    static const char *const kinds[] = {"worse", "hangs", "crashes", "new", "regressed"};
    struct symptoms found =
        rules_apply(&recent, &(struct alert_settings){.min_rise = 0.2, .stutter_share = 0.05});
    const char *text = "";
    for (const struct symptom *at = found.items; found.items && at < found.items + found.count;
         at++)
        text = test_printf("%s%s%s %s", text, *text ? ", " : "", kinds[at->kind],
                           at->version == NO_VERSION ? test_printf("day -%d", TODAY - at->day)
                           : at->baseline == NO_VERSION
                               ? test_printf("%u", at->version)
                               : test_printf("%u/%u", at->version, at->baseline));
    free(found.items);
    return text;
}

START_TEST(a_version_is_worse_once_enough_players_show_enough_of_a_rise)
{
    ck_assert_str_eq(symptoms(), "");
    PLAY(0, 5000, .days_ago = 9);
    PLAY(1, 5000, .days_ago = 2, .hiccups = 11.5);
    ck_assert_str_eq(symptoms(), "");
    PLAY(2, MIN_PLAYERS - 1, .hiccups = 1000);
    ck_assert_str_eq(symptoms(), "");
    PLAY(2, 1, .hiccups = 1000);
    ck_assert_str_eq(symptoms(), "worse 2/1");
}

START_TEST(of_a_flood_of_versions_only_those_with_the_most_players_are_checked)
{
    recent.version_count = 1000;
    resolved_in = 0;
    PLAY(0, 5000, .days_ago = 9);
    for (uint32_t version = 1; version < 999; version++)
        PLAY(version, MIN_PLAYERS, .days_ago = 3, .stutter_share = 0.5);
    PLAY(999, 100, .hiccups = 30);
    const char *expected = "";
    for (unsigned version = 1; version <= MAX_CHECKED_VERSIONS - 2; version++)
        expected = test_printf("%sregressed %u, ", expected, version);
    ck_assert_str_eq(symptoms(), test_printf("%sworse 999/0", expected));
}

START_TEST(of_a_flood_of_stutters_only_the_largest_are_checked)
{
    PLAY(0, 1000, .days_ago = 9);
    PLAY(1, 1000, .stutter_share = 0.5);
    struct recent_stutter flood[3 * MAX_CHECKED_STUTTERS];
    for (size_t i = 0; i < COUNT_OF(flood); i++)
        flood[i] = (struct recent_stutter){stutter.losses, 700 + i};
    recent.stutters = flood;
    recent.stutter_count = COUNT_OF(flood);
    struct symptoms found =
        rules_apply(&recent, &(struct alert_settings){.min_rise = 0.2, .stutter_share = 0.05});
    ck_assert_uint_eq(found.count, MAX_CHECKED_STUTTERS);
    for (size_t i = 0; i < found.count; i++)
        ck_assert_uint_eq(found.items[i].stutter, COUNT_OF(flood) - 1 - i);
    free(found.items);
    recent.stutters = &stutter;
}

START_TEST(slower_frames_are_worse_too_and_a_better_version_is_no_news)
{
    PLAY(0, 100, .days_ago = 9, .hiccups = 50, .hang_percent = 50);
    PLAY(1, 100, .days_ago = 2);
    ck_assert_str_eq(symptoms(), "");
    PLAY(2, 100, .frame_ms = 20);
    ck_assert_str_eq(symptoms(), "worse 2/1");
}

START_TEST(four_forged_players_can_neither_raise_an_alert_nor_hide_one)
{
    PLAY(0, 300, .days_ago = 1, .hang_percent = 1);
    PLAY(1, 300, .hang_percent = 1);
    for (int i = 0; i < 2; i++) {
        PLAY(1, .sessions = 500, .hiccups = 1e6, .frame_ms = 1000, .hang_percent = 100,
             .crash_percent = 100, .stutter_share = 1);
        PLAY(0, .sessions = 500, .days_ago = 1, .hours = 1000, .hiccups = 1e-6, .frame_ms = 1);
    }
    ck_assert_str_eq(symptoms(), "");

    PLAY(2, 300, .hiccups = 20);
    PLAY(2, .sessions = 500, .hours = 1000, .hiccups = 1e-6);
    ck_assert_str_eq(symptoms(), "worse 2/1");
}

START_TEST(a_testers_build_is_not_the_version_before)
{
    PLAY(0, 1000, .days_ago = 9);
    PLAY(1, 50, .days_ago = 8, .hiccups = 20);
    PLAY(2, 1000, .hiccups = 20);
    ck_assert_str_eq(symptoms(), "worse 2/0");
}

START_TEST(a_version_is_released_when_more_than_its_testers_play_it)
{
    PLAY(0, 1000, .days_ago = 13);
    PLAY(1, 30, .days_ago = 12, .hiccups = 20);
    PLAY(2, 1000, .days_ago = 8);
    ck_assert_str_eq(symptoms(), "");
    PLAY(1, 1000, .hiccups = 20);
    ck_assert_str_eq(symptoms(), "worse 1/2");
}

START_TEST(a_rise_in_hangs_or_crashes_needs_no_release)
{
    PLAY(0, 1000, .days_ago = 8, .hang_percent = 1, .crash_percent = 1);
    PLAY(0, 1000, .days_ago = 4, .hang_percent = 1, .crash_percent = 1);
    PLAY(0, 1000, .days_ago = 1, .hang_percent = 1, .crash_percent = 10);
    ck_assert_str_eq(symptoms(), "crashes day -1");
    PLAY(NO_VERSION, 1000, .hang_percent = 10, .crash_percent = 1);
    ck_assert_str_eq(symptoms(), "crashes day -1, hangs day -0");
}

START_TEST(a_baseline_with_little_play_proves_nothing_by_lacking_rare_events)
{
    PLAY(0, 1000, .days_ago = 9, .hours = 0.1);
    PLAY(1, 1000, .hours = 20, .hang_percent = 10);
    ck_assert_str_eq(symptoms(), "");
    PLAY(0, 1000, .days_ago = 9, .hours = 20);
    ck_assert_str_eq(symptoms(), "hangs 1/0");
}

START_TEST(a_stutter_is_new_if_the_version_before_could_have_shown_it_and_it_has_its_share)
{
    PLAY(0, 200, .days_ago = 9);
    PLAY(0, .sessions = 10, .days_ago = 9, .stutter_share = 1);
    PLAY(1, 200, .stutter_share = 0.04);
    ck_assert_str_eq(symptoms(), "");
    PLAY(1, 200, .stutter_share = 0.08);
    ck_assert_str_eq(symptoms(), "new 1/0");
    stutter_could_show = false;
    ck_assert_str_eq(symptoms(), "");
    stutter_could_show = true;
    PLAY(0, 4, .days_ago = 9, .stutter_share = 0.01);
    ck_assert_str_eq(symptoms(), "");
}

START_TEST(a_stutter_has_regressed_if_five_players_have_it_despite_its_mark)
{
    resolved_in = 1;
    PLAY(0, 30, .days_ago = 13, .stutter_share = 0.5);
    PLAY(1, 30, .days_ago = 12);
    PLAY(1, 4, .stutter_share = 1);
    PLAY(0, 30, .stutter_share = 0.5);
    ck_assert_str_eq(symptoms(), "");
    PLAY(1, 1, .stutter_share = 1);
    ck_assert_str_eq(symptoms(), "regressed 1");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_version_is_worse_once_enough_players_show_enough_of_a_rise);
    tcase_add_test(quick, of_a_flood_of_versions_only_those_with_the_most_players_are_checked);
    tcase_add_test(quick, of_a_flood_of_stutters_only_the_largest_are_checked);
    tcase_add_test(quick, slower_frames_are_worse_too_and_a_better_version_is_no_news);
    tcase_add_test(quick, four_forged_players_can_neither_raise_an_alert_nor_hide_one);
    tcase_add_test(quick, a_testers_build_is_not_the_version_before);
    tcase_add_test(quick, a_version_is_released_when_more_than_its_testers_play_it);
    tcase_add_test(quick, a_rise_in_hangs_or_crashes_needs_no_release);
    tcase_add_test(quick, a_baseline_with_little_play_proves_nothing_by_lacking_rare_events);
    tcase_add_test(quick,
                   a_stutter_is_new_if_the_version_before_could_have_shown_it_and_it_has_its_share);
    tcase_add_test(quick, a_stutter_has_regressed_if_five_players_have_it_despite_its_mark);
}
