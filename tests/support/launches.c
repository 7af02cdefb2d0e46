#include "tests/support/launches.h"

#include <sys/prctl.h>
#include <sys/wait.h>

struct rig without_daemon(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct rig rig = {.receiver = receiver_start()};
    rig_configure(&rig, "[segment]\nflush_interval = 1h");
    return rig;
}

bool no_process_is_left(void)
{
    pid_t pid;
    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid < 0;
}

void await_line(const char *path, const char *line)
{
    WAIT_UNTIL(strstr(test_read_file(path), line));
}

pid_t start_waiting_game(const char *name, bool private)
{
    const char *log = test_printf("%s.log", name);
    pid_t pid = process_start(private ? ARGV(PRIVATE, GAME, name, "wait")
                                      : ARGV(HICCUP, "run", "--", GAME, name, "wait"),
                              log, log);
    await_line(log, "played");
    return pid;
}

void end_waiting_game(const char *name, pid_t launcher)
{
    test_write_file(name, "");
    ck_assert_int_eq(process_wait(launcher), 0);
    assert_contains(test_read_file(test_printf("%s.log", name)),
                    test_printf("%s: 100 frames", name));
}

pid_t daemon_of(pid_t launcher)
{
    const char *path = test_printf("/proc/%d/task/%d/children", launcher, launcher);
    test_needs_file(path);
    return (pid_t)strtol(test_read_file(path), NULL, 10);
}
