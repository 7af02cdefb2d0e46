/* Clients that break the protocol, beside a game whose reports must stay exact. */
#include <hiccup.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "cli/query/rpc.h"
#include "common/base/message.h"
#include "proto/message.h"
#include "proto/ring.h"
#include "tests/support/rig.h"

static struct rig rig;
static unsigned good_frames;

static void play_good_frames(void)
{
    play_frames(250, MS(10));
    good_frames += 250;
}

static void start_good_game(void)
{
    rig = rig_start("interval = 1s\n[app:bad]\nendpoint =");
    ck_assert_int_eq(hiccup_init("good", "1"), 0);
    play_good_frames();
}

static void check_good_game(void)
{
    play_good_frames();
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_total"), good_frames);
    ck_assert_int_eq(get_int(end, "frames_reported"), good_frames / 100 * 100);
    for (size_t i = 0; i < good_frames / 100; i++)
        assert_float(rig_event(&rig, "performance_report", i), "fps", 100);
    rig_stop(&rig);
}

struct impostor {
    int socket;
    int memory;
    struct proto_session *shm;
};

static struct impostor connect_impostor(int seals)
{
    struct impostor impostor = {
        .socket = rpc_connect(NULL),
        .memory = memfd_create("impostor", MFD_ALLOW_SEALING),
    };
    ck_assert_int_ge(impostor.socket, 0);
    ck_assert_int_eq(ftruncate(impostor.memory, sizeof *impostor.shm), 0);
    ck_assert_int_eq(fcntl(impostor.memory, F_ADD_SEALS, seals), 0);
    impostor.shm =
        mmap(NULL, sizeof *impostor.shm, PROT_READ | PROT_WRITE, MAP_SHARED, impostor.memory, 0);
    impostor.shm->identity =
        (struct proto_identity){.magic = PROTO_MAGIC, .version = PROTO_VERSION, .app_name = "bad"};
    ck_assert_int_eq(proto_uuid_generate(impostor.shm->identity.session_id), 0);
    return impostor;
}

static void say(const struct impostor *impostor, enum proto_message_type type, int fd)
{
    proto_send(impostor->socket, type, 0, NULL, fd);
}

static struct impostor join_as_impostor(void)
{
    struct impostor impostor = connect_impostor(PROTO_SEALS);
    say(&impostor, PROTO_HELLO, impostor.memory);
    WAIT_UNTIL(impostor.shm->feedback.threshold_ns);
    return impostor;
}

static bool is_closed(int fd)
{
    struct pollfd state = {.fd = fd};
    return poll(&state, 1, 0) == 1;
}

static void assert_dropped(int fd, const char *reason)
{
    WAIT_UNTIL(is_closed(fd));
    assert_contains(rig_log(), reason);
}

START_TEST(unsealed_memory_is_refused)
{
    struct impostor impostor = connect_impostor(0);
    say(&impostor, PROTO_HELLO, impostor.memory);
    assert_dropped(impostor.socket, "not sealed against shrinking");
}
END_TEST

START_TEST(short_memory_is_refused)
{
    struct impostor impostor = connect_impostor(0);
    ck_assert_int_eq(ftruncate(impostor.memory, 4096), 0);
    ck_assert_int_eq(fcntl(impostor.memory, F_ADD_SEALS, PROTO_SEALS), 0);
    say(&impostor, PROTO_HELLO, impostor.memory);
    assert_dropped(impostor.socket, "memory that is too short");

    impostor = join_as_impostor();
    int addon = memfd_create("addon", MFD_ALLOW_SEALING);
    ck_assert_int_eq(fcntl(addon, F_ADD_SEALS, PROTO_SEALS), 0);
    proto_send(impostor.socket, PROTO_ATTACH, PROTO_ADDON_DT, NULL, addon);
    WAIT_UNTIL(is_closed(impostor.socket));
}
END_TEST

START_TEST(a_wrong_or_missing_descriptor_is_refused)
{
    struct impostor impostor = connect_impostor(PROTO_SEALS);
    say(&impostor, PROTO_HELLO, open("/dev/null", O_RDWR));
    assert_dropped(impostor.socket, "not a memfd");
    impostor = connect_impostor(PROTO_SEALS);
    say(&impostor, PROTO_HELLO, -1);
    assert_dropped(impostor.socket, "wrong number of descriptors");
}
END_TEST

START_TEST(a_newer_protocol_is_refused)
{
    struct impostor impostor = connect_impostor(PROTO_SEALS);
    struct proto_message hello = {PROTO_MAGIC, PROTO_VERSION + 1, PROTO_HELLO, 0};
    if (_i) {
        impostor.shm->identity.version++;
        say(&impostor, PROTO_HELLO, impostor.memory);
    } else {
        ck_assert_int_gt(write(impostor.socket, &hello, sizeof hello), 0);
    }
    assert_dropped(impostor.socket, "speaks a newer protocol");
}
END_TEST

START_TEST(messages_out_of_turn_are_refused)
{
    struct impostor impostor = join_as_impostor();
    int second = rpc_connect(NULL);
    proto_send(second, PROTO_HELLO, 0, NULL, impostor.memory);
    assert_dropped(second, "has the session id of a game that is connected");
    proto_send(impostor.socket, PROTO_REQUEST, 0, "{\"command\":\"status\"}", -1);
    assert_dropped(impostor.socket, "out of turn");

    int tool = rpc_connect(NULL);
    for (int i = 0; i < 2; i++)
        proto_send(tool, PROTO_REQUEST, 0, "{\"command\":\"status\"}", -1);
    assert_dropped(tool, "before it had read the last reply");
}
END_TEST

START_TEST(a_session_that_has_ended_does_not_begin_again)
{
    struct impostor impostor = join_as_impostor();
    close(impostor.socket);
    WAIT_UNTIL(impostor.shm->feedback.dismissed);
    impostor.socket = rpc_connect(NULL);
    say(&impostor, PROTO_HELLO, impostor.memory);
    assert_dropped(impostor.socket, "a session that has ended");
}
END_TEST

START_TEST(requests_that_arrive_together_with_dying_games_are_all_answered)
{
    int tools[4];
    process_freeze(rig.daemon);
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        tools[i] = rpc_connect(NULL);
        proto_send(tools[i], PROTO_REQUEST, 0, "{\"command\":\"sync\"}", -1);
    }
    for (int i = 0; i < 8; i++) {
        struct impostor impostor = connect_impostor(PROTO_SEALS);
        say(&impostor, PROTO_HELLO, impostor.memory);
        close(impostor.socket);
    }
    kill(rig.daemon, SIGCONT);
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        struct message reply;
        WAIT_UNTIL(message_receive(tools[i], &reply) == 0);
        ck_assert_uint_eq(reply.header.argument, 0);
    }
}
END_TEST

START_TEST(a_client_that_says_nothing_is_dropped)
{
    assert_dropped(rpc_connect(NULL), "said nothing for 5 s");
}
END_TEST

START_TEST(a_flood_of_messages_is_slowed_down)
{
    struct impostor impostor = join_as_impostor();
    for (uint64_t end_ns = monotonic_ns() + PATIENCE_S * NS_PER_S;
         !strstr(rig_log(), "more than 5000 messages a second") && monotonic_ns() < end_ns;)
        for (int i = 0; i < 20000; i++)
            say(&impostor, PROTO_WAKE, -1);
    assert_contains(rig_log(), "more than 5000 messages a second");
    ck_assert(!is_closed(impostor.socket));
}
END_TEST

START_TEST(a_flood_of_reports_loses_only_its_own_frames)
{
    struct impostor impostor = join_as_impostor();
    struct proto_frame frame = {.cpu_ns = NS_PER_S, .interval_ns = NS_PER_S};
    for (uint64_t id = 1; id < 1000000 && !strstr(rig_log(), "bad: lost 1 frames");) {
        for (unsigned i = 0; i < 8 * PROTO_RING_FRAMES; i++, id++) {
            proto_ring_write(impostor.shm, id, &frame);
            if (id % PROTO_RING_FRAMES)
                continue;
            say(&impostor, PROTO_WAKE, -1);
            WAIT_UNTIL(impostor.shm->feedback.read == id);
        }
    }
    assert_contains(rig_log(), "bad: lost 1 frames: the queue to the store is full");
}
END_TEST

START_TEST(a_scribbled_ring_is_contained_and_then_dropped)
{
    struct impostor impostor = join_as_impostor();
    uint64_t seed = 1;
    proto_u64 *words = (proto_u64 *)impostor.shm->ring;
    size_t word_count = (sizeof *impostor.shm - offsetof(struct proto_session, ring)) / 8;
    impostor.shm->game.key_count = impostor.shm->game.refused_key_count = UINT32_MAX;
    for (uint64_t head = 50; head <= 500; head += 50) {
        for (size_t i = 0; i < word_count; i++)
            words[i] = test_random(&seed) >> test_random_below(&seed, 64);
        for (uint64_t id = head - 40; id <= head; id++)
            impostor.shm->ring[id][0] = id;
        impostor.shm->game.stall_count = test_random(&seed);
        impostor.shm->game.head = head;
        say(&impostor, PROTO_WAKE, -1);
        WAIT_UNTIL(impostor.shm->feedback.read == head);
        play_good_frames();
    }
    impostor.shm->game.head = _i ? UINT64_MAX : 1;
    assert_dropped(impostor.socket, "damaged its ring");
    play_good_frames();
    const char *end = RUN_OK(HICCUP, "events", "--json", "--app", "bad", "--event", "session_end");
    assert_account_balances(get_member(test_keep(json_loads(end, 0, NULL)), "properties"));
}
END_TEST

START_TEST(connections_past_the_limit_are_refused_at_once)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < 4096 || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        test_skip("needs 4096 descriptors");
    int fds[1024];
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        WAIT_UNTIL((fds[i] = rpc_connect(NULL)) >= 0);
        proto_send(fds[i], PROTO_REQUEST, 0, "{}", -1);
    }
    assert_dropped(fds[1023], "the daemon has its limit of connections");
    ck_assert(!is_closed(fds[1021]));
}
END_TEST

/* A loopback socket with unsent data, whose last close waits for an hour. */
static int open_lingering_socket(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    static const char data[65536];
    while (send(fd, data, sizeof data, MSG_DONTWAIT) > 0)
        continue;
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger));
    return fd;
}

static void send_lingering_sockets(int socket_fd, size_t count)
{
    int fds[3];
    for (size_t i = 0; i < count; i++)
        fds[i] = open_lingering_socket();
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = {0};
    struct proto_message hello = {
        .magic = PROTO_MAGIC, .version = PROTO_VERSION, .type = PROTO_HELLO};
    struct msghdr header = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    *rights = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, count * sizeof(int));
    ck_assert_int_gt(sendmsg(socket_fd, &header, 0), 0);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
}

/* The daemon receives the descriptor, drops it as one too many, or leaves it in the socket. */
START_TEST(a_descriptor_that_blocks_on_close_does_not_stall_the_system_service)
{
    rig_stop_daemon(&rig);
    test_write_file("hiccupd-system",
                    "#!/bin/sh\nexec " HICCUPD " --system --state-dir state/hiccup\n");
    RUN_OK("chmod", "+x", "hiccupd-system");
    rig_start_daemon_at(&rig, sandbox_path("hiccupd-system"));
    WAIT_UNTIL(hiccup_flush(1000) == 0);

    /* While the daemon is frozen our own copies close first, so that its close is the last. */
    int socket_fd = rpc_connect(NULL);
    process_freeze(rig.daemon);
    if (_i == 2)
        send(socket_fd, "?", 1, 0);
    send_lingering_sockets(socket_fd, _i == 1 ? 3 : 1);
    kill(rig.daemon, SIGCONT);
    WAIT_UNTIL(strstr(rig_log(), "dropped pid"));
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_checked_fixture(quick, start_good_game, check_good_game);
    tcase_add_checked_fixture(soak, start_good_game, check_good_game);
    tcase_add_test(quick, unsealed_memory_is_refused);
    tcase_add_test(quick, short_memory_is_refused);
    tcase_add_test(quick, a_wrong_or_missing_descriptor_is_refused);
    tcase_add_loop_test(quick, a_newer_protocol_is_refused, 0, 2);
    tcase_add_test(quick, messages_out_of_turn_are_refused);
    tcase_add_test(quick, a_session_that_has_ended_does_not_begin_again);
    tcase_add_test(quick, requests_that_arrive_together_with_dying_games_are_all_answered);
    tcase_add_test(quick, a_client_that_says_nothing_is_dropped);
    tcase_add_test(quick, a_flood_of_messages_is_slowed_down);
    tcase_add_test(soak, a_flood_of_reports_loses_only_its_own_frames);
    tcase_add_loop_test(quick, a_scribbled_ring_is_contained_and_then_dropped, 0, 2);
    tcase_add_test(quick, connections_past_the_limit_are_refused_at_once);
    tcase_add_loop_test(quick, a_descriptor_that_blocks_on_close_does_not_stall_the_system_service,
                        0, 3);
}
