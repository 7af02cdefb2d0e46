/* A 0.1.0 client counts a denial before it publishes the answer. The test plays such a client. */
#include <sys/mman.h>

#include "cli/query/rpc.h"
#include "proto/message.h"
#include "proto/ring.h"
#include "proto/uuid.h"
#include "tests/support/rig.h"

struct game {
    int socket;
    struct proto_session *shm;
};

/* Returns once the daemon has read all that the game has written. */
static void play_frame(struct game game)
{
    uint64_t id = game.shm->game.head + 1;
    struct proto_frame frame = {.cpu_ns = MS(10),
                                .interval_ns = MS(10),
                                .end_ns = monotonic_ns(),
                                .cuts = game.shm->game.cuts};
    proto_ring_write(game.shm, id, &frame);
    proto_send(game.socket, PROTO_WAKE, 0, NULL, -1);
    WAIT_UNTIL(game.shm->feedback.read == id);
}

static struct game start_granted_game(void)
{
    struct game game = {.socket = rpc_connect(NULL)};
    int memory = memfd_create("game", MFD_ALLOW_SEALING);
    ck_assert_int_eq(ftruncate(memory, sizeof *game.shm), 0);
    ck_assert_int_eq(fcntl(memory, F_ADD_SEALS, PROTO_SEALS), 0);
    game.shm = mmap(NULL, sizeof *game.shm, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    game.shm->identity =
        (struct proto_identity){.magic = PROTO_MAGIC, .version = PROTO_VERSION, .app_name = "game"};
    ck_assert_int_eq(proto_uuid_generate(game.shm->identity.session_id), 0);
    game.shm->game.sample_rate = proto_from_double(1);
    game.shm->game.consent = PROTO_CONSENT_GRANTED;
    ck_assert_int_eq(proto_send(game.socket, PROTO_HELLO, 0, NULL, memory), 0);
    play_frame(game);
    WAIT_UNTIL(game.shm->feedback.stored_grant == 1);
    return game;
}

static void begin_denial(struct game game)
{
    game.shm->game.cuts++;
    game.shm->game.consent_frame = game.shm->game.head;
    game.shm->game.denials++;
}

START_TEST(a_denial_that_is_half_made_is_not_stored_as_a_grant)
{
    struct rig rig = rig_start("");
    struct game game = start_granted_game();
    begin_denial(game);
    for (int i = 0; i < 3; i++)
        play_frame(game);
    game.shm->game.said_goodbye = (uint32_t)_i;
    close(game.socket);
    WAIT_UNTIL(game.shm->feedback.dismissed);
    rig_stop_daemon(&rig);
    ck_assert_uint_eq(game.shm->feedback.stored_grant, 1);
    ck_assert_str_eq(RUN_OK(HICCUP, "events", "--json"), "");
    rig_stop(&rig);
}
END_TEST

/* The proof is a call that takes the client's lock, or else time. */
START_TEST(a_grant_right_after_a_denial_is_stored)
{
    struct rig rig = rig_start("");
    struct game game = start_granted_game();
    game.shm->game.cuts += _i;
    begin_denial(game);
    play_frame(game);
    game.shm->game.window_reads += !_i;
    WAIT_UNTIL(game.shm->feedback.stored_grant == 2);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_denial_that_is_half_made_is_not_stored_as_a_grant, 0, 2);
    tcase_add_loop_test(quick, a_grant_right_after_a_denial_is_stored, 0, 2);
}
