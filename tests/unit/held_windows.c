/* A probe that completes a hiccup late, in a daemon whose loop the test turns. */
#include <hiccup.h>

#include "daemon/ingest.h"
#include "daemon/session/events.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static uv_loop_t loop;
static struct config *config;
static struct ingest ingest;
static struct session *session;

static void leave_incomplete(void *state, const struct frame *frame, struct probe_hiccup *hiccup)
{
    (void)state, (void)frame;
    cJSON_DeleteItemFromObject(hiccup->properties, FIELD(hiccup_stack_missing));
    hiccup->incomplete = true;
}

static const struct probe slow_probe = {.stop = free, .describe_hiccup = leave_incomplete};

static void ignore_activity(void *context, bool active)
{
    (void)context, (void)active;
}

#define TURN_UNTIL(condition) WAIT_UNTIL((uv_run(&loop, UV_RUN_NOWAIT), (condition)))

static void start(void)
{
    struct buffer why = {0};
    struct store *store;
    test_write_file("held.conf", "[report]\ninterval = 1s\ncauses = false\nhang_after = 0\n");
    config = config_load("held.conf", &why);
    ck_assert(config && store_open(&store, "store", STORE_OWNER, &why) == 0);
    uv_loop_init(&loop);
    ingest = (struct ingest){
        .loop = &loop,
        .store = store,
        .queue = store_queue_open(&loop, store),
        .deliver = deliver_open(store),
        .state_dir = "store",
        .activity_changed = ignore_activity,
    };
    store_set_limit(store, config->max_store_bytes);
    ck_assert_int_eq(ingest_open(&ingest, config), 0);
    ck_assert_int_eq(listener_bind(&ingest.listeners, getenv("HICCUP_SOCKET")), 0);

    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    TURN_UNTIL(!list_empty(&ingest.sessions.running));
    session = CONTAINER_OF(ingest.sessions.running.next, struct session, link);
    struct probes *probes = &session->probes;
    probes->running = xreallocarray(probes->running, probes->count + 1, sizeof *probes->running);
    probes->running[probes->count++] = (struct running_probe){.probe = &slow_probe};
}

/* Stops the daemon, and returns the names of the stored events, with each `hiccup`'s stack. */
static const char *stop(void)
{
    ingest_close(&ingest);
    store_queue_close(ingest.queue);
    deliver_close(ingest.deliver, 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    store_close(ingest.store);
    config_free(config);

    const char *lines = RUN_OK(HICCUP, "events", "--json", "--state-dir", "store"), *names = "";
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        cJSON *event = json_parse(lines, (size_t)(end - lines));
        const cJSON *properties = json_get(event, "properties");
        names = test_printf("%s %s", names, json_get_text(event, "event", ""));
        if (json_get(properties, "hiccup_count"))
            names = test_printf("%s:%s%s*%g", names, json_get_text(properties, "hiccup_stack", ""),
                                json_get_text(properties, "hiccup_stack_missing", ""),
                                json_get_number(properties, "hiccup_count", 0));
        if (json_get_count(properties, "hiccups_with_stack"))
            names =
                test_printf("%s+%g", names, json_get_number(properties, "hiccups_with_stack", 0));
        cJSON_Delete(event);
    }
    return *names ? names + 1 : "";
}

static uint64_t submit(uint64_t ns)
{
    uint64_t frame = hiccup_frame_submit(ns, ns);
    hiccup_frame_gpu(frame, MS(1));
    return frame;
}

static void read_ring(void)
{
    ck_assert_ptr_null(session_read(session, &(uint64_t){0}));
}

static void complete(uint64_t frame, const char *stack)
{
    cJSON *properties = cJSON_CreateObject();
    json_add_text(properties, FIELD(hiccup_stack), stack);
    json_add_text(properties, FIELD(hiccup_stack_id), stack);
    session_probe_services.complete_hiccup(session, frame, properties);
}

START_TEST(a_window_and_a_flush_wait_for_late_stacks)
{
    uint64_t frames[] = {submit(MS(300)), submit(MS(300)), submit(MS(400))};
    for (int i = 0; i < 20; i++)
        submit(MS(50));
    ck_assert_int_eq(hiccup_flush(0), -ETIMEDOUT);
    read_ring();
    ck_assert_uint_eq(session->state.account.reports, 0);
    ck_assert_uint_eq(proto_observe(&session->shm->feedback.flushes_done), 0);

    complete(frames[2], "b");
    complete(frames[0], "a");
    complete(frames[1], "a");
    TURN_UNTIL(proto_observe(&session->shm->feedback.flushes_done) == 1);
    ck_assert_uint_eq(session->state.account.reports, 2);
    hiccup_shutdown();
    ck_assert_str_eq(stop(), "session_start hiccup:a*2 hiccup:b*1 performance_report+3 "
                             "performance_report session_end");
}
END_TEST

START_TEST(a_stack_that_never_comes_is_a_timeout)
{
    uint64_t frame = submit(MS(1000));
    TURN_UNTIL(session->state.account.reports == 1);
    complete(frame, "too late");
    hiccup_shutdown();
    ck_assert_str_eq(stop(), "session_start hiccup:timeout*1 performance_report session_end");
}
END_TEST

START_TEST(at_most_128_windows_wait)
{
    for (int i = 0; i < 200; i++)
        submit(MS(1000));
    read_ring();
    ck_assert_uint_eq(session->state.account.reports, 200 - 128);
    hiccup_shutdown();
    ck_assert_uint_eq(count_occurrences(stop(), "hiccup:timeout*1 performance_report"), 200);
}
END_TEST

START_TEST(the_end_of_a_session_waits_for_its_last_stack)
{
    uint64_t frame = submit(MS(100));
    hiccup_shutdown();
    TURN_UNTIL(list_empty(&ingest.sessions.running));
    ck_assert_ptr_eq(ingest.sessions.ending, session);
    complete(frame, "a");
    TURN_UNTIL(!ingest.sessions.ending);
    ck_assert_str_eq(stop(), "session_start hiccup:a*1 session_end+1");
}
END_TEST

START_TEST(a_daemon_that_stops_loses_no_held_window)
{
    bool game_ends = _i;
    submit(MS(1000));
    read_ring();
    if (game_ends)
        hiccup_shutdown();
    ck_assert_str_eq(stop(), test_printf("session_start hiccup:timeout*1 performance_report%s",
                                         game_ends ? " session_end" : ""));
}
END_TEST

START_TEST(a_denial_drops_a_held_window)
{
    uint64_t frame = submit(MS(1000));
    read_ring();
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    complete(frame, "a");
    hiccup_shutdown();
    ck_assert_str_eq(stop(), "session_end");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, start, NULL);
    tcase_add_test(quick, a_window_and_a_flush_wait_for_late_stacks);
    tcase_add_test(quick, a_stack_that_never_comes_is_a_timeout);
    tcase_add_test(quick, at_most_128_windows_wait);
    tcase_add_test(quick, the_end_of_a_session_waits_for_its_last_stack);
    tcase_add_test(quick, a_denial_drops_a_held_window);
    tcase_add_loop_test(quick, a_daemon_that_stops_loses_no_held_window, 0, 2);
}
