#include "cli/launch/game.h"

#include <fcntl.h>
#include <string.h>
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
    game->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (game->signal_fd < 0)
        return -errno;

    /* Neither a SIGPIPE from our summary nor an ignored SIGCHLD may lose the game's exit status. */
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &game->inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &game->inherited_sigchld);
    return 0;
}

int game_start(struct game *game, char **argv)
{
    game->pid = fork();
    if (game->pid)
        return game->pid < 0 ? -errno : 0;

    sigaction(SIGCHLD, &game->inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &game->inherited_mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    cli_note("cannot run %s: %s", argv[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* A terminal sends these to the whole process group, so the game has them already. */
static bool is_from_keyboard(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_KERNEL && (info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT);
}

bool game_ended(struct game *game)
{
    struct signalfd_siginfo info;
    while (read(game->signal_fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD &&
            !(is_from_keyboard(&info) && getpgid(game->pid) == getpgrp()))
            kill(game->pid, (int)info.ssi_signo);
    return waitpid(game->pid, &game->wait_status, WNOHANG) == game->pid;
}

bool game_never_ran(const struct game *game)
{
    int status = WIFEXITED(game->wait_status) ? WEXITSTATUS(game->wait_status) : 0;
    return status == EXIT_CANNOT_RUN || status == EXIT_NOT_FOUND;
}

int game_exit_status(const struct game *game)
{
    if (WIFEXITED(game->wait_status))
        return WEXITSTATUS(game->wait_status);
    /* A shell leaves a loop only if its command died of the SIGINT. */
    if (WTERMSIG(game->wait_status) == SIGINT) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
        raise(SIGINT);
    }
    return 128 + WTERMSIG(game->wait_status);
}
