#include "tests/support/process.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "common/base/buffer.h"
#include "tests/support/test.h"

static pid_t fork_child(void)
{
    fflush(NULL);
    pid_t pid = fork();
    if (pid < 0)
        test_fail("fork: %s", strerror(errno));
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Check's handlers for these would signal the whole process group. */
        signal(SIGTERM, SIG_DFL);
        signal(SIGINT, SIG_DFL);
        unsetenv("HICCUP_TEST_UNDER_CHECK");
    }
    return pid;
}

static void redirect(int stream, const char *path)
{
    if (path && dup2(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644), stream) < 0)
        _exit(126);
}

pid_t process_start(const char *const argv[], const char *out_path, const char *err_path)
{
    pid_t pid = fork_child();
    if (pid)
        return pid;
    redirect(STDOUT_FILENO, out_path);
    redirect(STDERR_FILENO, err_path);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(127);
}

pid_t process_fork(void (*body)(void *context), void *context)
{
    pid_t pid = fork_child();
    if (pid)
        return pid;
    body(context);
    exit(EXIT_SUCCESS);
}

int process_wait(pid_t pid)
{
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            test_fail("waitpid: %s", strerror(errno));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void process_freeze(pid_t pid)
{
    if (kill(pid, SIGSTOP) != 0 || waitpid(pid, NULL, WUNTRACED) != pid)
        test_fail("cannot stop %d: %s", pid, strerror(errno));
}

struct outcome process_run(const char *const argv[])
{
    const char *out = sandbox_path(".stdout"), *err = sandbox_path(".stderr");
    unlink(out);
    unlink(err);
    int status = process_wait(process_start(argv, out, err));
    return (struct outcome){status, test_read_file(out), test_read_file(err)};
}

void assert_outcome(struct outcome outcome, int status, const char *words)
{
    const char *all = test_printf("%s%s", outcome.out, outcome.err);
    if (outcome.status != status || !strstr(all, words))
        test_fail("expected status %d and \"%s\", but got status %d and:\n%s", status, words,
                  outcome.status, all);
}

const char *process_run_ok(const char *const argv[])
{
    struct outcome outcome = process_run(argv);
    if (outcome.status != 0)
        test_fail("%s ended with %d:\n%s%s", argv[0], outcome.status, outcome.err, outcome.out);
    return outcome.out;
}

const char *process_run_on_terminal(const char *const argv[])
{
    int terminal, screen;
    if (openpty(&terminal, &screen, NULL, NULL, NULL) != 0)
        test_fail("openpty: %s", strerror(errno));
    pid_t pid = process_start(argv, ttyname(screen), NULL);
    close(screen);
    struct buffer shown = {0};
    char bytes[4096];
    for (ssize_t size; (size = read(terminal, bytes, sizeof bytes)) > 0;)
        buffer_add(&shown, bytes, (size_t)size);
    close(terminal);
    if (process_wait(pid) != 0 || !shown.data)
        test_fail("%s failed or printed nothing", argv[0]);
    return test_keep(shown.data);
}

double process_cpu_s(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        test_fail("cannot read the CPU time of %d", pid);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

long process_status(pid_t pid, const char *field)
{
    const char *label = test_printf("\n%s:", field);
    const char *line = strstr(test_read_file(test_printf("/proc/%d/status", pid)), label);
    if (!line)
        test_fail("process %d has no %s", pid, field);
    return strtol(line + strlen(label), NULL, 10);
}
