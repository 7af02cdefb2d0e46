/* Rendering events, and what is stored of an open session. */
#include "daemon/report/event.h"
#include "daemon/report/saved_window.h"
#include "daemon/session/checkpoint.h"
#include "proto/keys.h"
#include "tests/support/rig.h"

static struct window *window_of(unsigned frames, uint64_t ns)
{
    struct window *window = xcalloc(1, sizeof *window);
    *window = (struct window){.threshold_ns = 50e6, .end = WINDOW_INTERVAL};
    for (unsigned i = 0; i < frames; i++)
        for (enum family family = 0; family < FAMILIES; family++)
            window_add(window, family, ns + i * NS_PER_MS);
    return window;
}

static cJSON *members(const char *prefix, int count, char filler, int size)
{
    cJSON *object = cJSON_CreateObject();
    char *value = memset(test_keep(xcalloc((size_t)size + 1, 1)), filler, (size_t)size);
    for (int i = 0; i < count; i++)
        json_add_text(object, test_printf("%s_%d", prefix, i), value);
    return object;
}

static json_t *render(struct window *window, cJSON *detail, cJSON *keys)
{
    struct event event = {.window = window, .samples = true, .detail = detail, .keys = keys};
    const char *text = test_keep(event_render(&event, &(struct event_ids){"m", "a", ""}));
    event_free(&event);
    ck_assert_uint_le(strlen(text), EVENT_MAX_BYTES);
    return get_member(test_keep(json_loads(text, JSON_REJECT_DUPLICATES, NULL)), "properties");
}

static size_t sample_count(const json_t *properties)
{
    return json_array_size(test_keep(json_loads(get_text(properties, "samples"), 0, NULL)));
}

/* Quotes double in size inside `frame_parts`, and a control character takes six bytes. */
START_TEST(a_report_whose_texts_all_need_escaping_still_fits)
{
    struct event event = {.window = window_of(900, MS(16)),
                          .properties = cJSON_CreateObject(),
                          .context = members("name", 6, '\1', PROTO_NAME_SIZE - 1)};
    json_add_text(event.properties, FIELD(frame_parts),
                  memset(test_keep(xcalloc(12001, 1)), '"', 12000));
    char id[PROTO_TEXT_SIZE] = "";
    memset(id, '\1', sizeof id - 1);
    const char *text = test_keep(event_render(&event, &(struct event_ids){"m", id, id}));
    event_free(&event);
    ck_assert_uint_le(strlen(text), EVENT_MAX_BYTES);
    assert_contains(text, "\"samples_amount\":900,");
}
END_TEST

START_TEST(samples_are_whole_milliseconds_with_halves_rounded_up)
{
    ck_assert_str_eq(get_text(render(window_of(3, MS(15.5)), NULL, NULL), "samples"), "[16,17,18]");
    json_t *properties = render(window_of(4096, MS(1)), NULL, NULL);
    ck_assert_uint_eq(sample_count(properties), 2048);
    ck_assert_int_eq(strncmp(get_text(properties, "gpu_samples"), "[2,4,6,", 7), 0);
    ck_assert_ptr_null(json_object_get(properties, "present_samples"));
}
END_TEST

START_TEST(samples_shrink_first_then_detail_goes_and_the_games_keys_go_last)
{
    json_t *properties = render(window_of(3000, MS(1e6)), members("detail", 1, 'x', 2000),
                                members("key", 64, 'x', 50));
    ck_assert_uint_eq(sample_count(properties), 1024);
    get_member(properties, "detail_0");

    properties = render(window_of(3000, MS(1)), members("detail", 1, 'x', 20000),
                        members("key", 64, 'x', 255));
    ck_assert_ptr_null(json_object_get(properties, "detail_0"));
    get_member(properties, "key_63");

    properties = render(window_of(3000, MS(1)), NULL, members("key", 64, '\1', 255));
    ck_assert_ptr_null(json_object_get(properties, "key_63"));
    get_member(properties, "key_0");
    ck_assert_int_eq(get_int(properties, "samples_amount"), 3000);
}
END_TEST

START_TEST(a_saved_window_loads_all_its_times_or_none)
{
    struct window *window = window_of(100, MS(1));
    window->lost = 7;
    struct buffer saved = {0}, again = {0};
    window_save(window, &saved);
    struct window *loaded = window_load(saved.data, saved.size);
    ck_assert_uint_eq(loaded->series[FAMILY_GPU].summary.hiccups, 50);
    window_save(loaded, &again);
    ck_assert_uint_eq(again.size, saved.size);
    ck_assert_mem_eq(again.data, saved.data, saved.size);
    /* 0.1.0 saved nine words and the times. */
    size_t times_size = (9 + 3 * 100) * sizeof(uint64_t);
    for (size_t size = 0; size < saved.size; size++) {
        struct window *part = window_load(saved.data, size);
        ck_assert(size < times_size ? !part : part && part->strings.unknown_at_first);
        window_free(part);
    }

    buffer_add_text(&saved, "what a later release adds");
    window_free(loaded);
    loaded = window_load(saved.data, saved.size);
    ck_assert(loaded && window_frames(loaded) == 100 && loaded->lost == 7);
    window_free(window);
    window_free(loaded);
    buffer_free(&saved);
    buffer_free(&again);
}
END_TEST

/* This text is format 1. It must stay readable as it stands. */
START_TEST(a_checkpoint_of_the_first_format_is_read_and_written_alike)
{
    const char *text =
        "{\"session_id\":\"s\",\"app\":\"game\",\"app_version\":\"1\",\"source\":1,\"pid\":2,"
        "\"start_ticks\":3,\"boot_id\":\"b\",\"reports\":4,\"reported\":5,\"discarded\":6,"
        "\"lost\":7,\"invalid\":8,\"missed\":9,\"cuts\":10,\"user_id\":\"u\",\"anonymous_id\":"
        "\"a\","
        "\"consent\":1,\"denials\":11,\"denied_through\":12,\"frozen_frame\":13,"
        "\"frozen_since_ns\":14,\"frozen_seen_ns\":15,\"announced\":true,\"sample_rate\":0.5,"
        "\"totals\":\"0 18446744073709551615\"}";
    struct checkpoint checkpoint;
    ck_assert(checkpoint_parse(&checkpoint, 1000, text));
    ck_assert_uint_eq(account_frames(&checkpoint.account), 26);
    ck_assert_uint_eq(checkpoint.totals.bytes[1], UINT64_MAX);
    json_t *printed = test_keep(json_loads(test_keep(checkpoint_print(&checkpoint)), 0, NULL));
    json_t *first_format = test_keep(json_loads(text, 0, NULL)), *value;
    const char *key;
    ck_assert_ptr_nonnull(first_format);
    json_object_foreach (first_format, key, value)
        ck_assert_msg(json_equal(get_member(printed, key), value), "%s has changed", key);
    ck_assert(!checkpoint_parse(&checkpoint, 1000, "{\"session_id\":"));
}
END_TEST

START_TEST(a_checkpoint_may_have_more_members_or_fewer)
{
    struct checkpoint checkpoint;
    const char *text = "{\"session_id\":\"s\",\"later\":[{}],\"app\":\"game\",\"lost\":7}";
    ck_assert(checkpoint_parse(&checkpoint, 1000, text));
    ck_assert_uint_eq(account_frames(&checkpoint.account), 7);
    ck_assert_double_eq(checkpoint.sample_rate, 1);
}
END_TEST

static void assert_reserved(const char *name)
{
    ck_assert_msg(proto_key_check(name, PROTO_KEY_STRING) != PROTO_KEY_OK, "a game can set %s",
                  name);
}

START_TEST(no_game_can_set_a_field_that_hiccup_computes)
{
    json_t *schema = test_keep(json_load_file(SOURCE_DIR "/proto/events.schema.json", 0, NULL));
    json_t *named = get_member(get_member(get_member(schema, "$defs"), "properties"), "properties");
    json_t *statistics = render(window_of(1, MS(1)), NULL, NULL), *value;
    const char *name;
    json_object_foreach (named, name, value)
        assert_reserved(name);
    json_object_foreach (statistics, name, value)
        assert_reserved(name);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_report_whose_texts_all_need_escaping_still_fits);
    tcase_add_test(quick, samples_are_whole_milliseconds_with_halves_rounded_up);
    tcase_add_test(quick, samples_shrink_first_then_detail_goes_and_the_games_keys_go_last);
    tcase_add_test(quick, a_saved_window_loads_all_its_times_or_none);
    tcase_add_test(quick, a_checkpoint_of_the_first_format_is_read_and_written_alike);
    tcase_add_test(quick, a_checkpoint_may_have_more_members_or_fewer);
    tcase_add_test(quick, no_game_can_set_a_field_that_hiccup_computes);
}
