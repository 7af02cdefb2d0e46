/* What the launcher reads for the daemon. */
#include "cli/launch/stack_reader.h"

#include <sys/socket.h>

#include "common/base/packet.h"
#include "proto/reader.h"
#include "tests/support/rig.h"

/* Asks this process, as a launcher. Returns whether it gave the memory or the `syscall` file. */
static bool reads(pid_t pid, pid_t tid)
{
    int requests[2], replies[2], memory_fd;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, requests), 0);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, replies), 0);
    struct proto_read_request request = {.pid = pid, .tid = tid};
    ck_assert_int_eq(packet_send(requests[0], &request, sizeof request, replies[1]), 0);
    stack_reader_serve(&requests[1]);

    struct proto_read_reply reply;
    ck_assert_int_eq(packet_receive(replies[0], &reply, sizeof reply, &memory_fd), sizeof reply);
    return tid ? *reply.text : memory_fd >= 0;
}

START_TEST(the_launcher_reads_only_the_processes_that_it_started)
{
    RUN_OK("cp", "/bin/sleep", "a) S 1 (b");
    pid_t game = process_start(ARGV("./a) S 1 (b", "600"), NULL, NULL);
    WAIT_UNTIL(strchr(test_read_file(test_printf("/proc/%d/comm", game)), ')'));
    ck_assert(reads(game, 0));
    ck_assert(reads(game, game));
    ck_assert(!reads(getpid(), 0));
    ck_assert(!reads(getpid(), getpid()));
    ck_assert(!reads(game, getpid()));
    kill(game, SIGKILL);
    process_wait(game);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_launcher_reads_only_the_processes_that_it_started);
}
