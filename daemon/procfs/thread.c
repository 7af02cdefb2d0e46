#include "daemon/procfs/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"
#include "daemon/procfs/process.h"

/* Only a game in a PID namespace of its own needs a search, which reads a file for each thread. */
#define SEARCH_PERIOD_NS (5 * NS_PER_S)

void thread_init(struct thread *thread, pid_t pid)
{
    *thread = (struct thread){.pid = pid, .times_fd = -1};
}

void thread_close(struct thread *thread)
{
    if (thread->times_fd >= 0)
        close(thread->times_fd);
    thread->times_fd = -1;
}

static enum thread_state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return THREAD_RUNNABLE;
    case 'S':
    case 'I':
        return THREAD_SLEEPING;
    case 'D':
        return THREAD_ON_DISK;
    case 'T':
    case 't':
        return THREAD_STOPPED;
    default:
        return THREAD_UNSEEN;
    }
}

struct thread_status thread_read_status(pid_t pid, pid_t tid)
{
    char text[PROCESS_STATUS_SIZE];
    file_peek(text, sizeof text, "/proc/%d/task/%d/status", pid, tid);
    const char *state = strstr(text, "\nState:\t");
    if (!state)
        return (struct thread_status){0};
    struct thread_status status = {
        .own_tid = (uint32_t)tid,
        .state = state_of(state[strlen("\nState:\t")]),
        .sleeps = number_after(text, "\nvoluntary_ctxt_switches:"),
        .rasterizes = !strncmp(text, "Name:\tllvmpipe-", strlen("Name:\tllvmpipe-")),
    };
    /* NSpid lists a thread's ids from our namespace down to its own. */
    char *rest = strstr(text, "\nNSpid:");
    for (rest = rest ? rest + strlen("\nNSpid:") : NULL; rest && *rest == '\t';)
        status.own_tid = (uint32_t)strtoul(rest + 1, &rest, 10);
    return status;
}

static uint32_t own_tid_of(pid_t pid, pid_t tid)
{
    return thread_read_status(pid, tid).own_tid;
}

size_t thread_list(pid_t pid, pid_t tids[THREAD_MAX_LISTED])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; count < THREAD_MAX_LISTED && (entry = readdir(threads));) {
        tids[count] = (pid_t)strtol(entry->d_name, NULL, 10);
        count += tids[count] != 0;
    }
    closedir(threads);
    return count;
}

static pid_t search(pid_t pid, uint32_t own_tid)
{
    pid_t tids[THREAD_MAX_LISTED];
    for (size_t i = 0, count = thread_list(pid, tids); i < count; i++)
        if (own_tid_of(pid, tids[i]) == own_tid)
            return tids[i];
    return 0;
}

bool thread_read_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE])
{
    bool found = file_peek(name, THREAD_NAME_SIZE, "/proc/%d/task/%d/comm", pid, tid);
    name[strcspn(name, "\n")] = '\0';
    return found;
}

bool thread_follow(struct thread *thread, uint32_t own_tid, uint64_t now_ns)
{
    bool may_search = now_ns >= thread->next_search_ns;
    if (!own_tid || (own_tid == thread->own_tid && (thread->tid || !may_search)))
        return false;
    thread_close(thread);
    thread->own_tid = own_tid;
    thread->tid = 0;
    if (own_tid_of(thread->pid, (pid_t)own_tid) == own_tid) {
        thread->tid = (pid_t)own_tid;
    } else if (own_tid_of(thread->pid, thread->pid) == own_tid) {
        thread->tid = thread->pid;
    } else if (may_search) {
        thread->tid = search(thread->pid, own_tid);
        thread->next_search_ns = now_ns + SEARCH_PERIOD_NS;
    }
    return true;
}

bool thread_read_times(struct thread *thread, struct thread_times *times)
{
    /* This is read many times a second, and opening costs more than reading. */
    char text[80], *rest;
    if (thread->times_fd < 0 && thread->tid) {
        snprintf(text, sizeof text, "/proc/%d/task/%d/schedstat", thread->pid, thread->tid);
        thread->times_fd = open(text, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = thread->times_fd < 0 ? 0 : pread(thread->times_fd, text, sizeof text - 1, 0);
    if (length <= 0)
        return false;
    text[length] = '\0';
    times->running_ns = strtoull(text, &rest, 10);
    times->queued_ns = strtoull(rest, &rest, 10);
    times->switches = strtoull(rest, NULL, 10);
    /* A kernel that keeps no such statistics prints zeros. */
    return times->running_ns > 0;
}

struct thread_times thread_read_times_once(pid_t pid, pid_t tid)
{
    struct thread thread = {.pid = pid, .tid = tid, .times_fd = -1};
    struct thread_times times = {0};
    thread_read_times(&thread, &times);
    thread_close(&thread);
    return times;
}

static const char *read_stat(const struct thread *thread, char stat[PROCESS_STAT_SIZE],
                             enum stat_field field)
{
    file_peek(stat, PROCESS_STAT_SIZE, "/proc/%d/task/%d/stat", thread->pid, thread->tid);
    return process_stat_field(stat, field);
}

enum thread_state thread_read_state(const struct thread *thread)
{
    char stat[PROCESS_STAT_SIZE];
    return state_of(*read_stat(thread, stat, STAT_STATE));
}

uint64_t thread_read_major_faults(const struct thread *thread)
{
    char stat[PROCESS_STAT_SIZE];
    return strtoull(read_stat(thread, stat, STAT_MAJOR_FAULTS), NULL, 10);
}

bool thread_is_debugged(const struct thread *thread)
{
    char status[PROCESS_STATUS_SIZE];
    file_peek(status, sizeof status, "/proc/%d/task/%d/status", thread->pid, thread->tid);
    return number_after(status, "\nTracerPid:") || number_after(status, "\nCoreDumping:");
}
