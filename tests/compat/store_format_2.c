/*
 * The state directory that hiccupd 0.2.0 left: store-format-2.db, and the file settings-*.json. Its
 * clock was set to 2024, and it was stopped while chess, whose debug file is chess.debug, played.
 * Never make them anew: a new format gets a file of its own.
 *
 *     chess   granted consent, and has delivered, rejected and waiting events, traces, and a
 *             checkpoint whose open window has GPU times, three scenes and a hiccup with a stack
 *     golf    waits for consent
 *     darts   is outside the sample
 *     go      denied consent
 */
#include <hiccup.h>
#include <zlib.h>

#include "daemon/remote/cache.h"
#include "tests/support/pinned.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define SETTINGS_URL "http://127.0.0.1:42407/settings.json"
#define SETTINGS_FILE "settings-54b3d9a426d89379.json"
#define CHESS_BUILD_ID "eac24907d13b16d978174c62b3b18eae04cdacb5"
#define CHESS_PLAYER "4099e53a-6801-4faf-92bf-1c6a8052aaa5"
#define THAT_DAY_MS INT64_C(1713614400000)

/* Of all records, each as a line with its id and its state. */
#define EVENTS_CHECKSUM 0xcf17aef6
#define TRACES_CHECKSUM 0x67f429ef

static void install(const char *fixture, const char *path)
{
    RUN_OK("install", "-D", "-m", "600", test_printf(COMPAT_DIR "%s", fixture), path);
}

static uLong checksum_of_records(struct store *store, const char *kind)
{
    const char *page = stock_ask(store, 0, test_printf("{'command':'records','kind':'%s'}", kind));
    return crc32_z(0, (const Bytef *)page, strlen(page));
}

static void assert_player(const char *summary, const char *app, const char *counts,
                          const char *rest)
{
    assert_contains(summary, test_printf("\"app\":\"%s\",\"uid\":0,%s,%s", app, counts, rest));
}

START_TEST(format_2_opens_whole)
{
    install("store-format-2.db", STOCK_FILE);
    struct store *store = stock_open(_i ? STORE_READ_ONLY : STORE_OWNER);
    ck_assert_uint_eq(checksum_of_records(store, "event"), EVENTS_CHECKSUM);
    ck_assert_uint_eq(checksum_of_records(store, "trace"), TRACES_CHECKSUM);
    const char *summary = stock_ask(store, 0, "{'command':'summary'}");
    assert_player(summary, "chess", "\"waiting\":5,\"delivered\":5,\"rejected\":1,\"local\":0",
                  "\"consent\":\"granted\",\"sampled_out\":false");
    assert_player(summary, "golf", "\"waiting\":2,\"delivered\":0,\"rejected\":0,\"local\":0",
                  "\"consent\":\"unset\"");
    assert_player(summary, "darts", "\"waiting\":0,\"delivered\":0,\"rejected\":0,\"local\":2",
                  "\"consent\":\"granted\",\"sampled_out\":true");
    assert_player(summary, "go", "\"waiting\":0,\"delivered\":0,\"rejected\":0,\"local\":0",
                  "\"consent\":\"denied\"");
    store_close(store);
    stock_assert_intact(STOCK_FILE);
}

/* That day has 11 events, of which 7 are `hiccup` and `cut_report` events. */
static void assert_room_for_one(struct store *store, struct store_candidate candidate)
{
    struct store_admission admission;
    ck_assert_int_eq(store_admit(store, &candidate, &admission), 0);
    ck_assert_str_eq(admission.anonymous_id, CHESS_PLAYER);
    ck_assert_int_eq(admission.fate, STORE_OUTBOX);
    ck_assert_int_eq(store_admit(store, &candidate, &admission), 0);
    ck_assert_int_eq(admission.fate, STORE_HISTORY);
}

START_TEST(format_2_keeps_both_counts_of_its_day_also_when_it_is_salvaged)
{
    install("store-format-2.db", _i ? STOCK_FILE ".damaged-1" : STOCK_FILE);
    if (_i)
        test_write_file(STOCK_FILE ".damaged-1.unread", "");
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_uint_eq(checksum_of_records(store, "event"), EVENTS_CHECKSUM);
    assert_room_for_one(
        store, (struct store_candidate){
                   {0, "chess"}, {true, 1, 4 * 8}, .unix_ms = THAT_DAY_MS, .is_minor = true});
    assert_room_for_one(store,
                        (struct store_candidate){
                            {0, "chess"}, {true, 1, 13}, .unix_ms = THAT_DAY_MS, .urgent = true});
    store_close(store);
}

static void assert_saved_window(const json_t *end)
{
    ck_assert_str_eq(get_text(end, "end_reason"), "unknown");
    ck_assert_int_eq(get_int(end, "frames_reported"), 281);
    ck_assert_int_eq(get_int(end, "frames_discarded"), 73);
    ck_assert_int_eq(get_int(end, "frames_tail"), 45);
    assert_account_balances(end);
    assert_float(end, "session_played_seconds", 4.169615);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 41);
    assert_float(end, "gpu_mean_frame_time", 4);
    ck_assert_int_eq(get_int(end, "hiccups_with_stack"), 1);
    ck_assert_str_eq(get_text(end, "scene"), "menu");

    static const struct {
        const char *scene;
        int frames, gpu_frames;
    } scenes[] = {{"harbour", 1, 1}, {"boss", 14, 10}, {"menu", 30, 30}};
    json_t *parts = parse_output(get_text(end, "frame_parts"));
    ck_assert_uint_eq(json_array_size(parts), COUNT_OF(scenes));
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        const json_t *part = json_array_get(parts, i);
        ck_assert_str_eq(get_text(part, "value"), scenes[i].scene);
        ck_assert_int_eq(get_int(part, "present_samples_amount"), scenes[i].frames);
        ck_assert_int_eq(get_int(part, "gpu_samples_amount"), scenes[i].gpu_frames);
    }
}

static void assert_saved_hiccup(const json_t *hiccup)
{
    assert_float(hiccup, "hiccup_max_time", 300.556273);
    ck_assert_str_eq(get_text(hiccup, "hiccup_cause"), "blocked");
    ck_assert_str_eq(get_text(hiccup, "hiccup_zone"), "loading");
    ck_assert_str_eq(get_text(hiccup, "hiccup_stack_id"), "7320da662545b0c3");
    assert_contains(get_text(hiccup, "hiccup_stack"), " 0:15c0+19 0:11a0+259 ");
    assert_contains(get_text(hiccup, "hiccup_modules"), "game:elf:" CHESS_BUILD_ID ":chess;");
    ck_assert_str_eq(get_text(hiccup, "scene"), "boss");
}

START_TEST(the_daemon_delivers_the_backlog_and_the_open_window_of_format_2)
{
    install("store-format-2.db", STOCK_FILE);
    struct rig rig = rig_start("[segment]\nrequire_consent = true");
    assert_saved_window(rig_event(&rig, "session_end", 0));
    assert_saved_hiccup(rig_event(&rig, "hiccup", 2));

    const char *names = "";
    size_t index;
    json_t *event, *events = receiver_events(rig.receiver, NULL);
    json_array_foreach (events, index, event) {
        ck_assert_str_eq(get_text(event, "anonymousId"), CHESS_PLAYER);
        ck_assert_str_eq(get_text(event, "userId"), "ada");
        names = test_printf("%s %s", names, get_text(event, "event"));
    }
    ck_assert_str_eq(names,
                     " hiccup cut_report hiccup performance_report cut_report hiccup session_end");
    rig_stop(&rig);
}

/* The id is in alerts, marks and bug trackers, so it must not change with the release. */
START_TEST(a_link_to_the_games_binary_names_the_stutter_of_format_2_under_the_same_id)
{
    install("store-format-2.db", STOCK_FILE);
    RUN_OK("mkdir", STOCK_DIR "/modules");
    ck_assert_int_eq(symlink(COMPAT_DIR "chess.debug", STOCK_DIR "/modules/" CHESS_BUILD_ID), 0);
    json_t *stutter = parse_output(RUN_OK(HICCUP, "stutters", "--json", "--id", "9ec6127dcbef"));
    ck_assert_str_eq(get_text(stutter, "function"), "load_level");
    ck_assert_int_eq(get_int(stutter, "line"), 12);
    assert_float(stutter, "lost_ms", 250.22957);
}

START_TEST(the_traces_of_format_2_are_listed_and_written)
{
    install("store-format-2.db", STOCK_FILE);
    const char *lines = RUN_OK(HICCUP, "trace", "--json");
    ck_assert_uint_eq(count_occurrences(lines, "\n"), 4);
    json_t *last = parse_output(strstr(lines, "{\"timestamp\":\"2024-04-20T12:00:05.204Z\""));
    ck_assert_str_eq(get_text(last, "scene"), "boss");
    assert_float(last, "frame_time", 300.556273);
    json_t *trace = parse_output(RUN_OK(HICCUP, "trace", "--last", "-o", "-"));
    ck_assert_uint_eq(json_array_size(get_member(trace, "traceEvents")), 11);
}

/* The file also has every member that a studio's file may have. */
START_TEST(the_remote_settings_that_0_2_0_cached_still_hold)
{
    install(SETTINGS_FILE, STOCK_DIR "/" SETTINGS_FILE);
    int64_t fetched_ms;
    struct remote_settings *settings = test_keep(cache_load(STOCK_DIR, SETTINGS_URL, &fetched_ms));
    ck_assert_ptr_nonnull(settings);
    struct remote_limits old = remote_settings_for(settings, "0.9");
    ck_assert(!old.enabled && !old.stacks && old.sample_rate == 0.25);
    ck_assert_uint_eq(old.interval_ns, 60 * NS_PER_S);
    struct remote_limits other = remote_settings_for(settings, "1.0");
    ck_assert(other.enabled && other.stacks && other.sample_rate == 1);
    ck_assert_uint_eq(other.interval_ns, NS_PER_S);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, format_2_opens_whole, 0, 2);
    tcase_add_loop_test(quick, format_2_keeps_both_counts_of_its_day_also_when_it_is_salvaged, 0,
                        2);
    tcase_add_test(quick, the_daemon_delivers_the_backlog_and_the_open_window_of_format_2);
    tcase_add_test(quick,
                   a_link_to_the_games_binary_names_the_stutter_of_format_2_under_the_same_id);
    tcase_add_test(quick, the_traces_of_format_2_are_listed_and_written);
    tcase_add_test(quick, the_remote_settings_that_0_2_0_cached_still_hold);
}
