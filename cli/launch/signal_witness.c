#include "cli/launch/signal_witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/child.h"
#include "common/base/base.h"

#define NAME "signal-witness"
#define NO_SENDER ((pid_t)-1)

/* `timeout` and systemd signal the launcher first, and the other processes a moment later. */
#define SIGNAL_WAIT_NS (50 * NS_PER_MS)
#define ANSWER_TIMEOUT_MS 2000

/* A kill by the launcher's name or arguments must miss the witness, as it misses the game. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    size_t size = (size_t)(strchr(*command, '\0') - program_invocation_name);
    memset(program_invocation_name, 0, size);
    snprintf(program_invocation_name, size, NAME);
    prctl(PR_SET_NAME, NAME);
}

/* Answers each signal number with the sender of that signal, if it is pending. */
static _Noreturn void answer_questions(int socket)
{
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        siginfo_t info;
        int taken = sigtimedwait(&wanted, &info, &(struct timespec){.tv_nsec = SIGNAL_WAIT_NS});
        pid_t sender = taken == number ? info.si_pid : NO_SENDER;
        send(socket, &sender, sizeof sender, MSG_NOSIGNAL);
    }
    _exit(0);
}

void signal_witness_start(struct signal_witness *witness, char **command)
{
    *witness = (struct signal_witness){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        change_name(command);
        child_keep_descriptors(&ends[1], 1);
        answer_questions(0);
    }
    close(ends[1]);
    if (pid > 0)
        *witness = (struct signal_witness){pid, ends[0]};
    else
        close(ends[0]);
}

bool signal_witness_saw(struct signal_witness *witness, int number, pid_t sender)
{
    if (!witness->pid)
        return false;
    pid_t seen;
    if (send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
        poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) == 1 &&
        read(witness->socket, &seen, sizeof seen) == sizeof seen)
        return seen == sender;
    /* A late answer would be taken for that of the next question. */
    signal_witness_stop(witness);
    return false;
}

void signal_witness_stop(struct signal_witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    signal_witness_child_reaped(witness, witness->pid);
}

void signal_witness_child_reaped(struct signal_witness *witness, pid_t pid)
{
    if (pid != witness->pid)
        return;
    close(witness->socket);
    *witness = (struct signal_witness){0};
}
