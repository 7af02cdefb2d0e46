/* Running programs and forked games. A child dies with the test that started it. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <signal.h>
#include <sys/types.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

struct outcome {
    int status; /* the exit status, or 128 and the signal */
    const char *out;
    const char *err;
};

/* Looks on PATH. Output is appended to those files, which may be the same or NULL. */
pid_t process_start(const char *const argv[], const char *out_path, const char *err_path);

/* Runs `body` in a child, which then calls exit(0). It must not use Check's assertions. */
pid_t process_fork(void (*body)(void *context), void *context);

/* Returns the exit status, or 128 and the signal. */
int process_wait(pid_t pid);

/* Sends SIGSTOP and waits until it holds. */
void process_freeze(pid_t pid);

struct outcome process_run(const char *const argv[]);
#define RUN(...) process_run(ARGV(__VA_ARGS__))

/* Fails the test unless it has that status, and `words` in its output or its errors. */
void assert_outcome(struct outcome outcome, int status, const char *words);

/* Fails the test unless the status is 0, and returns the standard output. */
const char *process_run_ok(const char *const argv[]);
#define RUN_OK(...) process_run_ok(ARGV(__VA_ARGS__))

/* The same, but the output goes to a terminal, which ends each line in CR LF. */
const char *process_run_on_terminal(const char *const argv[]);

/* The CPU time of all its threads so far. */
double process_cpu_s(pid_t pid);

/* A number from /proc/PID/status, such as "RssAnon" in KiB or "Threads". */
long process_status(pid_t pid, const char *field);

#endif
