#include "tests/support/old_release.h"

#include <sys/socket.h>

#define OLD_GAME SOURCE_DIR "/build/0.1.0/game"
#define OLD_HICCUPD SOURCE_DIR "/build/0.1.0/build/bin/hiccupd"

static void needs_old_release(void)
{
    if (access(OLD_GAME, X_OK) != 0)
        test_skip("needs libinih-dev and git history, from which `make test` builds release 0.1.0");
}

struct rig old_rig_start(const char *settings)
{
    needs_old_release();
    struct rig rig = {.receiver = receiver_start()};
    rig_configure(&rig, settings);
    old_rig_start_daemon(&rig);
    return rig;
}

void old_rig_start_daemon(struct rig *rig)
{
    needs_old_release();
    rig_start_daemon_at(rig, OLD_HICCUPD);
}

static void exec_game(void *fd)
{
    dup2(*(int *)fd, STDIN_FILENO);
    dup2(*(int *)fd, STDOUT_FILENO);
    execl(OLD_GAME, OLD_GAME, NULL);
    _exit(EXIT_FAILURE);
}

struct old_game old_game_start(const char *app)
{
    needs_old_release();
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        test_fail("socketpair: %s", strerror(errno));
    struct old_game game = {.pid = process_fork(exec_game, &fds[1]), .fd = fds[0]};
    close(fds[1]);
    OLD_GAME_CALL(&game, test_printf("init %s 1.0", app));
    return game;
}

void old_game_call(const struct old_game *game, const char *const calls[])
{
    for (char answer; *calls; calls++)
        if (dprintf(game->fd, "%s\n", *calls) < 0 || read(game->fd, &answer, 1) != 1)
            test_fail("the 0.1.0 game failed at \"%s\":\n%s", *calls, rig_log());
}

static void wait_for_status(struct old_game *game, int expected)
{
    int status = process_wait(game->pid);
    close(game->fd);
    if (status != expected)
        test_fail("the 0.1.0 game ended with %d", status);
}

void old_game_exit(struct old_game *game)
{
    shutdown(game->fd, SHUT_WR);
    wait_for_status(game, EXIT_SUCCESS);
}

void old_game_kill(struct old_game *game)
{
    kill(game->pid, SIGKILL);
    wait_for_status(game, 128 + SIGKILL);
}
