#include "cli/launch/daemon_process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cli/base/cli.h"
#include "cli/launch/child.h"
#include "common/base/files.h"

#define FIRST_LISTEN_FD 3U
#define MAX_LOG_BYTES (4 * KIB)

/* The daemon may outlive us, so it inherits none of our streams, descriptors or terminal. */
static void detach(int log, const struct daemon_listeners *listeners)
{
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    int fds[CHILD_MAX_DESCRIPTORS] = {nothing, nothing, log < 0 ? nothing : log};
    memcpy(&fds[FIRST_LISTEN_FD], listeners->fds, sizeof listeners->fds);
    child_keep_descriptors(fds, FIRST_LISTEN_FD + listeners->count);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* Steam's libraries and overlay, and systemd's notifications, are meant for the game. */
    static const char *const unwanted[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT",
                                           "NOTIFY_SOCKET", "WATCHDOG_USEC"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
}

static const char **add_option(const char **argv, const char *option, const char *value)
{
    if (value) {
        *argv++ = option;
        *argv++ = value;
    }
    return argv;
}

static _Noreturn void exec_daemon(const struct daemon_arguments *arguments)
{
    char *prefix = program_prefix(), *program = xprintf("%s/bin/hiccupd", prefix ? prefix : "/usr");
    const char *argv[2 + 2 * (3 + PROTO_MAX_ADDRESSES) + 1] = {program, "--exit-when-idle"};
    const char **more = add_option(&argv[2], "--launch", arguments->launch_id);
    more = add_option(more, "--config", arguments->config_path);
    more = add_option(more, "--state-dir", arguments->state_dir);
    for (size_t i = 0; i < arguments->listeners->count; i++)
        more = add_option(more, "--listen-fd", xprintf("%zu", FIRST_LISTEN_FD + i));
    execv(program, (char **)argv);
    fprintf(stderr, "cannot run %s: %s\n", program, strerror(errno));
    _exit(127);
}

int daemon_process_start(struct daemon_process *daemon, const struct daemon_arguments *arguments)
{
    daemon_process_close(daemon);
    daemon->log = memfd_create("hiccupd.log", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Only the first lines are of use, and the rest must not fill memory. */
    if (ftruncate(daemon->log, MAX_LOG_BYTES) == 0)
        fcntl(daemon->log, F_ADD_SEALS, F_SEAL_GROW);
    pid_t pid = fork();
    if (pid == 0) {
        detach(daemon->log, arguments->listeners);
        exec_daemon(arguments);
    }
    if (pid < 0)
        return -errno;
    daemon->pid = pid;
    return 0;
}

bool daemon_process_just_ended(struct daemon_process *daemon)
{
    if (!daemon->pid || waitpid(daemon->pid, NULL, WNOHANG) == 0)
        return false;
    daemon->pid = 0;
    return true;
}

void daemon_process_print_log(const struct daemon_process *daemon)
{
    char text[MAX_LOG_BYTES + 1] = "", *rest = text;
    (void)!pread(daemon->log, text, MAX_LOG_BYTES, 0);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            cli_line(stderr, "  %s", line);
}

void daemon_process_kill(struct daemon_process *daemon)
{
    kill(daemon->pid, SIGKILL);
    waitpid(daemon->pid, NULL, 0);
    daemon->pid = 0;
}

void daemon_process_close(struct daemon_process *daemon)
{
    if (daemon->log >= 0)
        close(daemon->log);
    daemon->log = -1;
}
