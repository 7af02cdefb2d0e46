#include "cli/stutters/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/files.h"

#define LOWEST_PRIORITY 19

static _Noreturn void run_child(struct local_symbols *symbols, lookup_task *task, const void *input,
                                int answer_fd)
{
    /* One signal to this group also ends the processes that read the files. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Whoever reads the caller's output must not have to wait for this process to end. */
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != answer_fd)
            dup2(null_fd, fd);

    char *text = json_print(task(input, local_symbols_open(symbols, NULL, false)));
    _exit(file_write(answer_fd, text, strlen(text)) != 0);
}

void lookup_start(struct lookup *lookup, struct local_symbols *symbols, lookup_task *task,
                  const void *input)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t child = fork();
    if (child == 0)
        run_child(symbols, task, input, ends[1]);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return;
    }
    /* The child calls setpgid() too, since either process may run first. */
    setpgid(child, child);
    *lookup = (struct lookup){.child = child, .answer_fd = ends[0]};
}

void lookup_yield(const struct lookup *lookup)
{
    if (lookup_is_busy(lookup))
        setpriority(PRIO_PGRP, (id_t)lookup->child, LOWEST_PRIORITY);
}

static void become_idle(struct lookup *lookup)
{
    close(lookup->answer_fd);
    buffer_free(&lookup->answer);
    *lookup = (struct lookup){0};
}

/* Returns false if the time is up before the child has closed the pipe. */
static bool read_answer(struct lookup *lookup, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t left_ns = deadline_ns - min_u64(monotonic_ns(), deadline_ns);
        struct pollfd readable = {lookup->answer_fd, POLLIN, 0};
        if (poll(&readable, 1, (int)(left_ns / NS_PER_MS)) <= 0)
            return false;
        char bytes[4096];
        ssize_t size = read(lookup->answer_fd, bytes, sizeof bytes);
        if (size <= 0)
            return true;
        buffer_add(&lookup->answer, bytes, (size_t)size);
    }
}

cJSON *lookup_wait(struct lookup *lookup, uint64_t timeout_ns)
{
    if (!lookup_is_busy(lookup) || !read_answer(lookup, monotonic_ns() + timeout_ns))
        return NULL;
    while (waitpid(lookup->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    cJSON *result = json_parse(buffer_text(&lookup->answer), lookup->answer.size);
    become_idle(lookup);
    return result;
}

void lookup_abandon(struct lookup *lookup)
{
    if (!lookup_is_busy(lookup))
        return;
    kill(-lookup->child, SIGKILL);
    become_idle(lookup);
}

cJSON *lookup_without_symbols(lookup_task *task, const void *input)
{
    struct symbol_cache *cache = symbol_cache_new((struct symbol_source){0});
    cJSON *result = task(input, cache);
    symbol_cache_free(cache);
    return result;
}
