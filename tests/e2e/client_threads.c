/*
 * No call waits for another thread, and none is lost to one. A thread is stepped into a call and
 * frozen there, at one instruction after another, while the test's own thread makes other calls.
 * The test stands in for the daemon, so that it can look at the shared memory at that moment.
 */
#include <hiccup.h>
#include <pthread.h>
#include <sys/mman.h>

#include "common/base/socket.h"
#include "proto/message.h"
#include "proto/ring.h"
#include "tests/support/freezer.h"
#include "tests/support/rig.h"

/* Stepping is slow, so only `make soak` stops at every instruction. */
static unsigned stride = 23;

/* ---- The daemon's side ---- */

struct peer {
    int socket;
    struct proto_session *shm;
};

static int listen_as_daemon(void)
{
    struct proto_address address;
    ck_assert(proto_address_set(&address, sandbox_path("run/hiccup.sock"), ""));
    return socket_listen(&address, 0600);
}

static struct peer accept_session(int listener)
{
    struct peer peer = {.socket = accept(listener, NULL, NULL)};
    int fd;
    struct proto_message hello;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct msghdr header = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    EXPECT(recvmsg(peer.socket, &header, 0) == sizeof hello);
    memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof fd);
    peer.shm = mmap(NULL, sizeof *peer.shm, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    peer.shm->feedback.threshold_ns = MS(1000);
    return peer;
}

static struct peer start_session(int listener)
{
    EXPECT(hiccup_init("game", "1") == 0);
    return accept_session(listener);
}

static void end_session(struct peer peer)
{
    hiccup_shutdown();
    /* As the daemon does. A call that is still in progress would otherwise connect again. */
    proto_publish(&peer.shm->feedback.dismissed, 1);
    munmap(peer.shm, sizeof *peer.shm);
    close(peer.socket);
}

static bool was_woken(struct peer peer)
{
    bool woken = false;
    for (struct proto_message message;
         recv(peer.socket, &message, sizeof message, MSG_DONTWAIT) > 0;)
        woken |= message.type == PROTO_WAKE;
    return woken;
}

static unsigned key_index(struct peer peer, const char *name)
{
    unsigned index = 0, matches = 0;
    for (unsigned i = 0; i < peer.shm->game.key_count; i++) {
        if (!strcmp(peer.shm->keys[i].name, name)) {
            index = i;
            matches++;
        }
    }
    EXPECT(matches == 1);
    return index;
}

static uint64_t number_of(struct peer peer, const char *name)
{
    return peer.shm->keys[key_index(peer, name)].number;
}

static bool text_is(struct peer peer, unsigned index, uint64_t frame, const char *value)
{
    struct proto_text text;
    if (proto_record_read(peer.shm->texts[index], &text, sizeof text) && text.from_frame <= frame)
        return !strcmp(text.value, value);
    for (size_t i = 0; i < PROTO_TEXT_LOG; i++)
        if (proto_record_read(peer.shm->old_texts[i], &text, sizeof text) && text.key == index &&
            text.from_frame <= frame && frame < text.until_frame)
            return !strcmp(text.value, value);
    return false;
}

static uint32_t cuts_of(struct peer peer, uint64_t id)
{
    struct proto_frame frame;
    EXPECT(proto_ring_read(peer.shm, id, &frame));
    return frame.cuts;
}

/* ---- The calls to freeze ---- */

static void add_bytes(void)
{
    hiccup_add_bytes("allocated", 1);
}

static void set_int(void)
{
    hiccup_set_int("theirs", 7);
}

static void set_refused_key(void)
{
    hiccup_set_int("fps", 7);
}

static void set_scene(void)
{
    hiccup_set_string("scene", "theirs");
}

static void set_anonymous_id(void)
{
    hiccup_set_anonymous_id("theirs");
}

static void pause_and_resume(void)
{
    hiccup_pause(HICCUP_UNFOCUSED);
    hiccup_resume(HICCUP_UNFOCUSED);
}

static void note_stall(void)
{
    hiccup_note_stall(HICCUP_CAUSE_IO, 1);
}

static void grant(void)
{
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
}

static void deny(void)
{
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
}

static void read_and_flush(void)
{
    hiccup_window_stats hud;
    hiccup_window(&hud, sizeof hud);
    hiccup_flush(0);
}

static void set_the_rest(void)
{
    hiccup_set_target_fps(30);
    hiccup_set_sample_rate(0.5);
    hiccup_end_window();
    hiccup_frame_gpu(1, 1);
}

static void write_frames(void)
{
    hiccup_frame_begin();
    hiccup_frame_end();
    hiccup_frame_submit(1, 1);
}

static void (*const calls[])(void) = {
    add_bytes,        set_int,      set_refused_key, set_scene, set_anonymous_id,
    pause_and_resume, note_stall,   grant,           deny,      read_and_flush,
    set_the_rest,     write_frames,
};

/* ---- Tests ---- */

static void expect_a_pause_to_work(struct peer peer)
{
    /* The frozen thread may have set this reason. */
    hiccup_resume(HICCUP_UNFOCUSED);
    uint64_t before = hiccup_frame_submit(1, 1);
    was_woken(peer);
    hiccup_pause(HICCUP_LOADING);
    EXPECT(was_woken(peer));
    EXPECT(peer.shm->game.pause_reasons == HICCUP_LOADING);
    EXPECT(hiccup_frame_submit(1, 1) == 0);
    hiccup_resume(HICCUP_LOADING);
    EXPECT(peer.shm->game.pause_reasons == 0 && peer.shm->game.loading_count == 1);
    EXPECT(hiccup_frame_submit(1, 1) == before + 1);
    EXPECT(cuts_of(peer, before + 1) != cuts_of(peer, before));
}

static void expect_a_hiccup_to_work(struct peer peer)
{
    was_woken(peer);
    hiccup_note_stall(HICCUP_CAUSE_IO, MS(500));
    uint64_t id = hiccup_frame_submit(MS(2000), MS(2000));
    EXPECT(was_woken(peer));
    struct proto_stall stall;
    EXPECT(
        proto_record_read(peer.shm->stalls[peer.shm->game.stall_count - 1], &stall, sizeof stall));
    EXPECT(stall.frame == id && stall.ns[HICCUP_CAUSE_IO] == MS(500));
}

static void expect_keys_to_work(struct peer peer)
{
    hiccup_add_bytes("allocated", 100);
    hiccup_set_int("ours", 5);
    hiccup_set_string("level", "ours");
    hiccup_set_user_id("ours");
    hiccup_set_int("Refused", 1);
    EXPECT(number_of(peer, "allocated") >= 100 && number_of(peer, "ours") == 5);
    EXPECT(text_is(peer, key_index(peer, "level"), UINT64_MAX, "ours"));
    EXPECT(text_is(peer, PROTO_TEXT_USER_ID, UINT64_MAX, "ours"));
    EXPECT(!strcmp(peer.shm->refused_keys[peer.shm->game.refused_key_count - 1].name, "Refused"));
}

START_TEST(every_call_takes_effect_while_another_thread_is_frozen)
{
    freezer_prepare();
    int listener = listen_as_daemon();
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        struct peer peer = start_session(listener);
        freeze(calls[_i], steps);
        expect_keys_to_work(peer);
        if (calls[_i] != write_frames) {
            expect_a_pause_to_work(peer);
            expect_a_hiccup_to_work(peer);
        }
        read_and_flush();
        set_the_rest();
        deny();
        EXPECT(peer.shm->game.consent == PROTO_CONSENT_DENIED);
        inside = thaw();

        EXPECT(number_of(peer, "allocated") == 100 + (calls[_i] == add_bytes));
        EXPECT(calls[_i] != set_int || number_of(peer, "theirs") == 7);
        EXPECT(peer.shm->game.pause_reasons == 0);
        end_session(peer);
    }
    ck_assert_uint_gt(frozen_steps(), 20);
}
END_TEST

START_TEST(values_set_behind_a_frozen_writer_keep_their_frames)
{
    freezer_prepare();
    int listener = listen_as_daemon();
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        struct peer peer = start_session(listener);
        hiccup_set_string("scene", "first");
        hiccup_frame_submit(1, 1);
        freeze(set_scene, steps);
        hiccup_set_string("scene", "second");
        hiccup_frame_submit(1, 1);
        hiccup_set_string("scene", "third");
        hiccup_frame_submit(1, 1);
        inside = thaw();

        EXPECT(text_is(peer, 0, 1, "first"));
        EXPECT(text_is(peer, 0, 2, "second"));
        EXPECT(text_is(peer, 0, 3, "third"));
        /* The frozen call overlaps the others, so it may count as the last. */
        EXPECT(text_is(peer, 0, 4, "third") || text_is(peer, 0, 4, "theirs"));
        end_session(peer);
    }
}
END_TEST

START_TEST(a_frozen_call_leaves_the_next_sessions_untouched)
{
    freezer_prepare();
    int listener = listen_as_daemon();
    void (*call)(void) = _i ? add_bytes : write_frames;
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        struct peer peer = start_session(listener);
        for (int i = 0; i < 100; i++)
            hiccup_frame_submit(1, 1);
        freeze(call, steps);
        /* Often enough to come round to the frozen call's slot. */
        for (int i = 0; i < 4; i++) {
            end_session(peer);
            peer = start_session(listener);
        }
        hiccup_set_int("ours", 5);
        inside = thaw();

        /* A call that had not yet begun belongs to the new session. */
        struct proto_frame frame;
        EXPECT(peer.shm->game.head <= 2 && !proto_ring_read(peer.shm, 101, &frame));
        EXPECT(number_of(peer, "ours") == 5);
        end_session(peer);
    }
}
END_TEST

/* A 0.1.0 daemon reads the answer, then the count, and takes a new count for a denial. */
START_TEST(no_step_of_a_denial_looks_like_a_denial_and_a_grant)
{
    freezer_prepare();
    int listener = listen_as_daemon();
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        struct peer peer = start_session(listener);
        grant();
        freeze(deny, steps);
        uint32_t answer = peer.shm->game.consent;
        inside = thaw();
        EXPECT(answer == PROTO_CONSENT_DENIED || peer.shm->game.denials == 0);
        grant();
        EXPECT(peer.shm->game.consent == PROTO_CONSENT_GRANTED && peer.shm->game.denials == 1);
        end_session(peer);
    }
}
END_TEST

START_TEST(a_grant_that_was_held_up_does_not_undo_a_later_denial)
{
    freezer_prepare();
    int listener = listen_as_daemon();
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        struct peer peer = start_session(listener);
        deny();
        uint32_t cuts = peer.shm->game.cuts;
        freeze(grant, steps);
        bool begun = peer.shm->game.cuts != cuts;
        deny();
        inside = thaw();
        EXPECT(!begun || peer.shm->game.consent == PROTO_CONSENT_DENIED);
        end_session(peer);
    }
}
END_TEST

START_TEST(a_denial_is_kept_while_another_thread_is_frozen_in_connecting)
{
    freezer_prepare();
    for (unsigned steps = 0, inside = true; inside; steps += stride) {
        EXPECT(hiccup_init("game", "1") == 0);
        int listener = listen_as_daemon();
        freeze(read_and_flush, steps);
        deny();
        hiccup_frame_submit(1, 1);
        inside = thaw();
        struct peer peer = accept_session(listener);
        EXPECT(peer.shm->game.consent == PROTO_CONSENT_DENIED && peer.shm->game.head == 1);
        end_session(peer);
        close(listener);
        unlink("run/hiccup.sock");
    }
}
END_TEST

#define ROUNDS 2000

static void *make_every_call(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        hiccup_add_bytes("allocated", MIB);
        hiccup_set_string("scene", round % 2 ? "odd" : "even");
        set_int();
        set_refused_key();
        note_stall();
        if (round % 100 == 0) {
            pause_and_resume();
            read_and_flush();
        }
    }
    return unused;
}

START_TEST(threads_that_call_at_once_lose_no_byte)
{
    struct rig rig = rig_start("partial = true");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, make_every_call, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    play_frames(1, MS(10));
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_float(end, "allocated", 4 * ROUNDS);
    ck_assert_str_eq(get_text(end, "scene"), "odd");
    rig_stop(&rig);
}
END_TEST

static void *keep_writing_frames(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        write_frames();
    return NULL;
}

START_TEST(sessions_may_start_while_another_thread_writes_frames)
{
    int listener = listen_as_daemon();
    atomic_bool stop = false;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_writing_frames, &stop), 0);
    for (int session = 0; session < 30; session++) {
        struct peer peer = start_session(listener);
        WAIT_UNTIL(peer.shm->game.head);
        end_session(peer);
    }
    stop = true;
    pthread_join(thread, NULL);
}
END_TEST

static void stop_at_every_instruction(void)
{
    stride = 1;
}

static void add_freezing_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_call_takes_effect_while_another_thread_is_frozen, 0,
                        COUNT_OF(calls));
    tcase_add_test(tests, values_set_behind_a_frozen_writer_keep_their_frames);
    tcase_add_loop_test(tests, a_frozen_call_leaves_the_next_sessions_untouched, 0, 2);
    tcase_add_test(tests, no_step_of_a_denial_looks_like_a_denial_and_a_grant);
    tcase_add_test(tests, a_grant_that_was_held_up_does_not_undo_a_later_denial);
    tcase_add_test(tests, a_denial_is_kept_while_another_thread_is_frozen_in_connecting);
}

void add_tests(TCase *quick, TCase *soak)
{
    add_freezing_tests(quick);
    tcase_add_test(quick, threads_that_call_at_once_lose_no_byte);
    tcase_add_test(quick, sessions_may_start_while_another_thread_writes_frames);
    tcase_add_checked_fixture(soak, stop_at_every_instruction, NULL);
    add_freezing_tests(soak);
}
