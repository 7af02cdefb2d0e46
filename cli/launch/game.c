#include "cli/launch/game.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/cli.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/*
 * Opens /dev/null over closed standard streams, so that no socket gets their numbers. With
 * O_CLOEXEC, the game still finds them closed.
 */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDWR | O_CLOEXEC);
}

int game_prepare(struct game *game)
{
    static const int handled[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    fill_closed_streams();
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    *game = (struct game){.signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)};
    int error = game->signal_fd < 0 ? -errno : 0;

    /* We must get the game's status despite a closed pipe, a size limit or an ignored SIGCHLD. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &game->inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &game->inherited_sigchld);
    return error;
}

void game_exec(const struct game *game, char **argv)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &game->inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &game->inherited_mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    cli_note("cannot run %s: %s", argv[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int game_start(struct game *game, char **argv)
{
    /* Stay the ancestor of a game whose parent exits, as under Wine. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    game->pid = fork();
    if (game->pid == 0)
        game_exec(game, argv);
    if (game->pid < 0)
        return -errno;
    /* Start the monitor after the game, so that it cannot hide a signal that the game missed. */
    signal_monitor_start(&game->monitor, argv);
    return 0;
}

static bool take_pending(int number)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return sigtimedwait(&wanted, NULL, &(struct timespec){0}) == number;
}

/* Many games take a second SIGINT or SIGTERM as an order to quit without saving. */
static void forward_unless_received(struct game *game, int number, pid_t sender)
{
    if (!signal_monitor_received(&game->monitor, number, sender) ||
        getpgid(game->pid) != getpgrp()) {
        kill(game->pid, number);
        return;
    }
    /* Drop repeats: `timeout` signals us and then our group, and the game has had the second. */
    while (take_pending(number))
        signal_monitor_received(&game->monitor, number, sender);
}

static pid_t find_ended_child(siginfo_t *info)
{
    info->si_pid = 0;
    waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT);
    return info->si_pid;
}

bool game_ended(struct game *game)
{
    struct signalfd_siginfo info;
    while (read(game->signal_fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            forward_unless_received(game, (int)info.ssi_signo, (pid_t)info.ssi_pid);

    for (pid_t pid; (pid = find_ended_child(&game->end));) {
        if (pid == game->pid) {
            signal_monitor_stop(&game->monitor);
            return true;
        }
        waitpid(pid, NULL, 0);
        signal_monitor_child_reaped(&game->monitor, pid);
    }
    return false;
}

void game_reap(const struct game *game)
{
    waitpid(game->pid, NULL, 0);
}

bool game_never_ran(const struct game *game)
{
    int status = game->end.si_code == CLD_EXITED ? game->end.si_status : 0;
    return status == EXIT_CANNOT_RUN || status == EXIT_NOT_FOUND;
}

int game_exit_status(const struct game *game)
{
    if (game->end.si_code == CLD_EXITED)
        return game->end.si_status;
    /* A shell leaves a loop only if its command died of the SIGINT. */
    if (game->end.si_status == SIGINT) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
        raise(SIGINT);
    }
    return 128 + game->end.si_status;
}
