#include "daemon/ipc/safe_close.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/base/list.h"

#define INTERRUPT_SIGNAL SIGRTMIN
#define MAX_BLOCKED_PER_USER 8

/* glibc before 2.41 does not name this member. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

struct pending_close {
    struct list link;
    uid_t uid;
    int fd;
};

/* These belong to the process, as its signal handlers do: the threads may outlive their caller. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list pending = {&pending, &pending};
static timer_t timer;
static bool has_timer;

static void ignore_signal(int number)
{
    (void)number;
}

static void set_timer(long period_ns)
{
    struct timespec period = {.tv_nsec = period_ns};
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

void safe_close_begin(void)
{
    if (!has_timer) {
        struct sigaction action = {.sa_handler = ignore_signal, .sa_flags = SA_RESTART};
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = INTERRUPT_SIGNAL};
        event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
        has_timer = sigaction(INTERRUPT_SIGNAL, &action, NULL) == 0 &&
                    timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    }
    set_timer((long)NS_PER_MS);
}

void safe_close_end(void)
{
    set_timer(0);
}

void safe_close_socket(int fd)
{
    safe_close_begin();
    close(fd);
    safe_close_end();
}

static void *close_pending(void *context)
{
    struct pending_close *job = context;
    close(job->fd);
    pthread_mutex_lock(&lock);
    list_remove(&job->link);
    pthread_mutex_unlock(&lock);
    free(job);
    return NULL;
}

void safe_close_received(uid_t uid, int fd)
{
    /* Only files in memory have seals. */
    if (fcntl(fd, F_GET_SEALS) >= 0) {
        close(fd);
        return;
    }
    struct pending_close *job = xcalloc(1, sizeof *job);
    *job = (struct pending_close){.uid = uid, .fd = fd};
    pthread_mutex_lock(&lock);
    list_append(&pending, &job->link);
    pthread_mutex_unlock(&lock);

    /* Without a thread the descriptor stays open, and counts against its user for good. */
    pthread_t thread;
    if (pthread_create(&thread, NULL, close_pending, job) == 0)
        pthread_detach(thread);
}

bool safe_close_is_backed_up(uid_t uid)
{
    unsigned count = 0;
    pthread_mutex_lock(&lock);
    LIST_EACH (struct pending_close, job, &pending)
        count += job->uid == uid;
    pthread_mutex_unlock(&lock);
    return count >= MAX_BLOCKED_PER_USER;
}
