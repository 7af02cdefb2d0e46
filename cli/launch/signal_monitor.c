#include "cli/launch/signal_monitor.h"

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

#define NAME "signal-monitor"
#define NO_SENDER ((pid_t)-1)

/* `timeout` and systemd signal the launcher first, and the other processes a moment later. */
#define SIGNAL_WAIT_NS (50 * NS_PER_MS)
#define ANSWER_TIMEOUT_MS 2000

/* A kill by the launcher's name or arguments must miss the monitor, as it misses the game. */
static void change_name(char **command)
{
    while (command[1])
        command++;
    size_t size = (size_t)(strchr(*command, '\0') - program_invocation_name);
    memset(program_invocation_name, 0, size);
    snprintf(program_invocation_name, size, NAME);
    prctl(PR_SET_NAME, NAME);
}

/* For each signal number that it reads, replies with that signal's sender, or NO_SENDER. */
static _Noreturn void serve_requests(int socket)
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

void signal_monitor_start(struct signal_monitor *monitor, char **command)
{
    *monitor = (struct signal_monitor){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        change_name(command);
        child_keep_descriptors(&ends[1], 1);
        serve_requests(0);
    }
    close(ends[1]);
    if (pid > 0)
        *monitor = (struct signal_monitor){pid, ends[0]};
    else
        close(ends[0]);
}

bool signal_monitor_received(struct signal_monitor *monitor, int number, pid_t sender)
{
    if (!monitor->pid)
        return false;
    pid_t seen;
    if (send(monitor->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
        poll(&(struct pollfd){monitor->socket, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) == 1 &&
        read(monitor->socket, &seen, sizeof seen) == sizeof seen)
        return seen == sender;
    /* Stop the monitor, or its late reply would be read as the reply to the next request. */
    signal_monitor_stop(monitor);
    return false;
}

void signal_monitor_stop(struct signal_monitor *monitor)
{
    if (!monitor->pid)
        return;
    kill(monitor->pid, SIGKILL);
    waitpid(monitor->pid, NULL, 0);
    signal_monitor_child_reaped(monitor, monitor->pid);
}

void signal_monitor_child_reaped(struct signal_monitor *monitor, pid_t pid)
{
    if (pid != monitor->pid)
        return;
    close(monitor->socket);
    *monitor = (struct signal_monitor){0};
}
