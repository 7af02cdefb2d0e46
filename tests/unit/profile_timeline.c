/* From the recorder's words to blame and traces, with a clock of one tick a nanosecond. */
#include <pthread.h>
#include <sys/mman.h>

#include "daemon/probes/profile/pending_trace.h"
#include "tests/support/trace_file.h"

#define SESSION 7
#define FRAME_TID 100
#define UNKNOWN_KIND ((enum profile_kind)15)

/* The words' time field wraps half-way through each test's first 100 ms. */
#define ORIGIN_TICKS ((UINT64_C(3) << (PROFILE_TIME_BITS + PROFILE_TIME_SHIFT)) - MS(50))
#define AT(ms) ((int64_t)(NS_PER_S + MS(ms)))

static struct proto_profile *shm;
static struct profile_track *track;

static void use_track(uint32_t index)
{
    if (!shm)
        shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shm->tracks_used = (uint32_t)max_u64(shm->tracks_used, index + 1);
    track = &shm->tracks[index];
    track->session = SESSION;
    track->tid = FRAME_TID + index;
}

static uint32_t name(const char *text)
{
    uint32_t number = 1;
    while (number <= shm->name_count && strcmp((const char *)shm->names[number], text) != 0)
        number++;
    shm->name_count = (uint32_t)max_u64(shm->name_count, number);
    memcpy(shm->names[number], text, strlen(text) + 1);
    return number;
}

static void put_word(uint64_t word)
{
    uint64_t head = proto_peek(&track->head);
    proto_publish(&track->ring[head % PROFILE_RING_WORDS], word);
    proto_publish(&track->head, head + 1);
}

static void put(double ms, enum profile_kind kind, const char *text)
{
    put_word(profile_word(kind, name(text), ORIGIN_TICKS + MS(ms)));
}

static void put_text(double ms, enum profile_kind kind, const char *key, const char *text)
{
    put(ms, kind, key);
    for (size_t at = 0; at < strlen(text); at += PROFILE_DATA_BYTES) {
        uint64_t word = 0;
        memcpy(&word, text + at, strnlen(text + at, PROFILE_DATA_BYTES));
        put_word(word);
    }
}

static void zone(double begin_ms, double end_ms, const char *text)
{
    put(begin_ms, PROFILE_BEGIN, text);
    put(end_ms, PROFILE_END, text);
}

static void enter(double ms, const char *fiber, const char *open_zone)
{
    put(ms, PROFILE_FIBER_ENTER, fiber);
    put_word(open_zone ? name(open_zone) : 0);
}

static void overrun(double ms)
{
    uint64_t word = profile_word(UNKNOWN_KIND, 0, ORIGIN_TICKS + MS(ms));
    for (unsigned i = 0; i < PROFILE_RING_WORDS; i++)
        put_word(word);
}

static void put_pass(uint64_t frame, double begin_ms, double end_ms, const char *text)
{
    struct profile_pass pass = {frame,   (uint64_t)AT(begin_ms),     (uint64_t)AT(end_ms),
                                SESSION, (uint16_t)name("graphics"), true,
                                ""};
    snprintf(pass.name, sizeof pass.name, "%s", text);
    uint64_t number = ++shm->pass_count;
    proto_record_write(shm->passes[number % PROFILE_PASSES], number, &pass, sizeof pass);
}

static const struct recorder *recorder_at(double ms)
{
    static struct recorder recorder;
    recorder = (struct recorder){shm, SESSION, ORIGIN_TICKS + MS(ms), AT(ms), 1};
    return &recorder;
}

/* Of the frame from 10 to 110 ms: "ZONE MS", and after a bar the zone that is open at 120 ms. */
static const char *blame(void)
{
    const struct recorder *recorder = recorder_at(120);
    struct recording recording = {0};
    recording_copy(&recording, recorder, (uint32_t)recorder_find_thread(recorder, FRAME_TID),
                   SIZE_MAX);
    struct timeline timeline;
    timeline_play(&timeline, &recording, recorder,
                  &(struct timeline_focus){AT(10), AT(110), FRAME_TID, AT(10), AT(110)});
    uint64_t ns;
    const char *zone_name = timeline_blame(&timeline, &ns);
    const char *result = zone_name ? test_printf("%s %g", zone_name, (double)ns / 1e6) : "none";
    if (timeline.open_zone)
        result = test_printf("%s | %s", result, timeline_text(&timeline, timeline.open_zone));
    timeline_free(&timeline);
    recording_free(&recording);
    return result;
}

static struct pending_trace *start_trace(double ms)
{
    const struct trace_frame frames[] = {
        {0}, {0}, {.id = 4, AT(0), AT(10)}, {.id = 5, AT(10), AT(110), .hiccup = true}};
    return pending_trace_start(recorder_at(ms), FRAME_TID, frames, cJSON_CreateObject());
}

static const char *write_trace(struct pending_trace *trace, double ms)
{
    pending_trace_seal(trace, recorder_at(ms));
    /* The game may have gone by the time that a trace is written. */
    ck_assert_int_eq(mprotect(shm, sizeof *shm, PROT_NONE), 0);
    const char *json = test_keep(pending_trace_write(trace));
    ck_assert_int_eq(mprotect(shm, sizeof *shm, PROT_READ | PROT_WRITE), 0);
    pending_trace_free(trace);
    return json;
}

static json_t *finish_trace(struct pending_trace *trace, double ms)
{
    const char *json = write_trace(trace, ms);
    ck_assert_uint_le(strlen(json), 4 * MIB);
    return trace_parse(json);
}

static json_t *trace_now(void)
{
    return finish_trace(start_trace(120), 120);
}

static const char *describe(const json_t *trace, const char *text)
{
    json_t *slice = trace_slice(trace, text);
    double begin_ms = get_float(slice, "ts") / 1000;
    return test_printf("%s %g-%g%s", trace_path(trace, slice), begin_ms,
                       begin_ms + get_float(slice, "dur") / 1000,
                       json_object_get(slice, "cat") ? "*" : "");
}

START_TEST(blame_goes_by_self_time_within_the_frame_summed_by_name)
{
    use_track(1);
    zone(0, 110, "another thread");
    use_track(0);
    put(0, PROFILE_BEGIN, "parent");
    zone(0, 30, "mostly before");
    zone(30, 46, "twice");
    zone(46, 72, "once");
    zone(72, 88, "twice");
    put(118, PROFILE_END, "parent");
    ck_assert_str_eq(blame(), "twice 32");
}
END_TEST

START_TEST(dynamic_names_are_told_apart_and_name_the_open_zone)
{
    use_track(0);
    put(10, PROFILE_BEGIN, "load");
    put_text(10, PROFILE_RENAME, "", "harbour.mesh");
    put(50, PROFILE_END, "load");
    put(50, PROFILE_BEGIN, "load");
    put_text(50, PROFILE_RENAME, "", "lighthouse.png");
    track->open_zone = name("load");
    ck_assert_str_eq(blame(), "lighthouse.png 60 | lighthouse.png");
}
END_TEST

START_TEST(a_zone_whose_beginning_is_overwritten_keeps_its_name)
{
    use_track(0);
    put(0, PROFILE_BEGIN, "loop");
    put(0, PROFILE_BEGIN, "long");
    overrun(40);
    zone(50, 60, "child");
    put(100, PROFILE_END, "long");
    track->open_zone = name("loop");
    ck_assert_str_eq(blame(), "long 50 | loop");
    json_t *trace = trace_now();
    ck_assert_str_eq(describe(trace, "long"), "thread 100 > long 40-100*");
    ck_assert_str_eq(describe(trace, "child"), "thread 100 > long > child 50-60");
    ck_assert_int_eq(trace_lost(trace, "full_rings"), 1);
    ck_assert_int_eq(trace_lost(trace, "unbalanced_zones"), 0);
}
END_TEST

START_TEST(nothing_is_blamed_while_more_of_the_frame_is_unseen)
{
    use_track(0);
    overrun(61);
    zone(61, 110, "bystander");
    ck_assert_str_eq(blame(), "none");
}
END_TEST

START_TEST(a_fiber_carries_its_zone_and_is_blamed_only_for_the_frame_thread)
{
    use_track(1);
    enter(2, "f", NULL);
    put(2, PROFILE_BEGIN, "job");
    put(40, PROFILE_FIBER_LEAVE, "f");
    enter(104, "f", "job");
    put_text(104, PROFILE_TAG, "key", "old");
    put_text(104, PROFILE_TAG, "key", "a longer value");
    put(106, PROFILE_END, "job");
    put(106, PROFILE_FIBER_LEAVE, "f");
    use_track(0);
    put(10, PROFILE_BEGIN, "help out");
    enter(46, "f", "job");
    put(102, PROFILE_FIBER_LEAVE, "f");
    put(110, PROFILE_END, "help out");

    ck_assert_str_eq(blame(), "job 56");
    json_t *trace = trace_now();
    ck_assert_str_eq(describe(trace, "job"), "fiber: f > job 2-106");
    ck_assert_str_eq(describe(trace, "f"), "thread 100 > help out > f 46-102*");
    ck_assert_str_eq(get_text(get_member(trace_slice(trace, "job"), "args"), "key"),
                     "a longer value");
}
END_TEST

START_TEST(a_fiber_without_zones_runs_in_its_threads_zone)
{
    use_track(0);
    put(10, PROFILE_BEGIN, "run jobs");
    enter(20, "f", NULL);
    put(100, PROFILE_FIBER_LEAVE, "f");
    put(104, PROFILE_END, "run jobs");
    ck_assert_str_eq(blame(), "run jobs 94");
}
END_TEST

START_TEST(a_lost_fiber_span_leaves_no_stale_parent)
{
    use_track(0);
    enter(2, "f", NULL);
    put(2, PROFILE_BEGIN, "ended unseen");
    put(4, PROFILE_FIBER_LEAVE, "f");
    enter(60, "f", NULL);
    zone(62, 64, "next job");
    use_track(1);
    enter(6, "g", NULL);
    overrun(30);
    zone(32, 34, "in g");
    put(36, PROFILE_FIBER_LEAVE, "g");

    json_t *trace = trace_now();
    ck_assert_str_eq(describe(trace, "next job"), "fiber: f > next job 62-64");
    ck_assert_str_eq(describe(trace, "in g"), "fiber: g > in g 32-34");
    ck_assert_int_eq(trace_lost(trace, "unbalanced_zones"), 1);
}
END_TEST

START_TEST(a_zone_that_changes_thread_without_a_fiber_is_counted_on_both)
{
    use_track(0);
    put(10, PROFILE_BEGIN, "outer");
    put(20, PROFILE_BEGIN, "stray");
    put(30, PROFILE_END, "outer");
    use_track(1);
    put(40, PROFILE_END, "stray");
    json_t *trace = trace_now();
    ck_assert_str_eq(describe(trace, "stray"), "thread 100 > outer > stray 20-30*");
    ck_assert_int_eq(trace_lost(trace, "unbalanced_zones"), 2);
}
END_TEST

START_TEST(a_trace_waits_for_the_next_frame_and_for_late_gpu_passes)
{
    use_track(0);
    put_pass(1, 0, 2, "still running");
    put(10, PROFILE_BEGIN, "frame");
    struct pending_trace *pending = start_trace(110);
    ck_assert(!pending_trace_poll(pending, recorder_at(112), 5));

    put(112, PROFILE_END, "frame");
    zone(114, 116, "after");
    pending_trace_add_frame(pending, &(struct trace_frame){.id = 6, AT(110), AT(120)});
    ck_assert(!pending_trace_poll(pending, recorder_at(122), 6));
    overrun(130);
    put_pass(5, 112, 140, "scene");
    put_pass(5, 130, 150, "overlapping");
    put_pass(6, 150, 160, "next");
    ck_assert(!pending_trace_poll(pending, recorder_at(170), 8));
    put_pass(7, 160, 170, "too new");
    ck_assert(pending_trace_poll(pending, recorder_at(180), 9));

    json_t *trace = finish_trace(pending, 180);
    ck_assert_str_eq(describe(trace, "frame 5 (hiccup)"), "frames > frame 5 (hiccup) 10-110");
    ck_assert_str_eq(describe(trace, "frame"), "thread 100 > frame 10-112");
    ck_assert_str_eq(describe(trace, "after"), "thread 100 > after 114-116");
    ck_assert_str_eq(describe(trace, "scene"), "GPU: graphics > scene 112-140*");
    ck_assert_str_eq(describe(trace, "overlapping"), "GPU: graphics (2) > overlapping 130-150*");
    ck_assert_str_eq(describe(trace, "next"), "GPU: graphics > next 150-160*");
    ck_assert_uint_eq(json_array_size(trace_events(trace, "X", NULL)), 9);
}
END_TEST

START_TEST(a_trace_gives_up_waiting_and_keeps_what_it_had_when_the_ring_moved_on)
{
    use_track(0);
    zone(20, 100, "stall");
    struct pending_trace *pending = start_trace(110);
    overrun(120);
    ck_assert(!pending_trace_poll(pending, recorder_at(1109), 5));
    ck_assert(pending_trace_poll(pending, recorder_at(1110), 5));
    ck_assert_str_eq(describe(finish_trace(pending, 1110), "stall"), "thread 100 > stall 20-100");
}
END_TEST

START_TEST(another_sessions_words_are_not_read)
{
    use_track(1);
    zone(20, 100, "other track");
    track->session = SESSION + 1;
    use_track(0);
    put(0, PROFILE_BEGIN, "before");
    track->first = track->head;
    zone(20, 30, "ours");
    ck_assert_str_eq(blame(), "ours 10");
    ck_assert_uint_eq(json_array_size(trace_events(trace_now(), "X", NULL)), 3);
}
END_TEST

START_TEST(too_many_zones_lose_the_shortest)
{
    for (uint32_t index = 0; index < 2; index++) {
        use_track(index);
        for (unsigned i = 0; i < TRACE_MAX_ZONES / 2 + 1; i++)
            zone(20, 20, "brief");
        zone(30, 100, "long");
    }
    const char *json = write_trace(start_trace(120), 120);
    assert_contains(json, "\"left_out\":4}");
    assert_contains(strstr(json, "\"long\"") + 1, "\"long\"");
}
END_TEST

static _Atomic bool done;

static void *count_up(void *unused)
{
    while (!done)
        put_word(proto_peek(&track->head));
    return unused;
}

START_TEST(a_copy_has_no_word_that_the_game_overwrote_meanwhile)
{
    use_track(0);
    pthread_t writer;
    pthread_create(&writer, NULL, count_up, NULL);
    WAIT_UNTIL(proto_peek(&track->head) > PROFILE_RING_WORDS);
    for (int round = 0; round < (SANITIZED ? 10 : 300); round++) {
        struct recording recording = {0};
        recording_copy(&recording, recorder_at(0), 0, SIZE_MAX);
        recording_copy(&recording, recorder_at(0), 0, SIZE_MAX);
        const struct recorded_track *copy = recording.tracks;
        for (size_t i = 0; i < copy->count; i++)
            if (copy->words[i] != copy->head - copy->count + i)
                test_fail("word %zu of %zu is of another lap", i, copy->count);
        recording_free(&recording);
    }
    done = true;
    pthread_join(writer, NULL);
}
END_TEST

/* Mostly plausible words, so that they reach deep; a tenth have any time at all. */
static void put_random_words(uint64_t *seed, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t ticks = ORIGIN_TICKS + MS(120) * i / count;
        uint64_t kind = test_random_below(seed, 2) ? 1 + test_random_below(seed, 2)
                                                   : test_random_below(seed, 16);
        if (!test_random_below(seed, 10))
            ticks = test_random_below(seed, 20) ? ORIGIN_TICKS : test_random(seed);
        put_word(kind == PROFILE_DATA ? test_random(seed) >> (4 + 8 * test_random_below(seed, 8))
                                      : profile_word((enum profile_kind)kind,
                                                     (uint32_t)test_random_below(seed, 5), ticks));
    }
}

START_TEST(any_words_give_a_trace_that_nests)
{
    uint64_t seed = 1;
    for (int round = 0; round < (SANITIZED ? 20 : 100); round++) {
        for (uint32_t index = 0; index < 3; index++) {
            use_track(index);
            track->first = track->head = test_random(&seed);
            track->first -= round % 10 ? 0 : PROFILE_RING_WORDS;
            track->fiber = (uint32_t)test_random_below(&seed, 3);
            put_random_words(&seed, test_random_below(&seed, 200));
        }
        blame();
        trace_now();
    }
}
END_TEST

START_TEST(full_rings_of_the_costliest_events_stay_within_the_stores_limit)
{
    char text[PROFILE_TEXT_SIZE] = "";
    memset(text, '\1', sizeof text - 1);
    for (uint32_t index = 0; index < PROFILE_TRACKS; index++) {
        use_track(index);
        while (track->head < PROFILE_RING_WORDS) {
            put(20, PROFILE_BEGIN, "zone");
            put_text(20, PROFILE_RENAME, "", text);
            put_text(20, PROFILE_MESSAGE, "", text);
            put_text(20, PROFILE_TAG, "key", text);
        }
    }
    ck_assert_int_gt(trace_lost(trace_now(), "left_out"), 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, blame_goes_by_self_time_within_the_frame_summed_by_name);
    tcase_add_test(quick, dynamic_names_are_told_apart_and_name_the_open_zone);
    tcase_add_test(quick, a_zone_whose_beginning_is_overwritten_keeps_its_name);
    tcase_add_test(quick, nothing_is_blamed_while_more_of_the_frame_is_unseen);
    tcase_add_test(quick, a_fiber_carries_its_zone_and_is_blamed_only_for_the_frame_thread);
    tcase_add_test(quick, a_fiber_without_zones_runs_in_its_threads_zone);
    tcase_add_test(quick, a_lost_fiber_span_leaves_no_stale_parent);
    tcase_add_test(quick, a_zone_that_changes_thread_without_a_fiber_is_counted_on_both);
    tcase_add_test(quick, a_trace_waits_for_the_next_frame_and_for_late_gpu_passes);
    tcase_add_test(quick, a_trace_gives_up_waiting_and_keeps_what_it_had_when_the_ring_moved_on);
    tcase_add_test(quick, another_sessions_words_are_not_read);
    tcase_add_test(quick, too_many_zones_lose_the_shortest);
    tcase_add_test(quick, a_copy_has_no_word_that_the_game_overwrote_meanwhile);
    tcase_add_test(quick, any_words_give_a_trace_that_nests);
    tcase_add_test(soak, full_rings_of_the_costliest_events_stay_within_the_stores_limit);
}
