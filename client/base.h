/* Small helpers for all of the client's libraries and the layer. */
#ifndef CLIENT_BASE_H
#define CLIENT_BASE_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t timespec_to_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_to_ns(now);
}

/* Whether the kernel keeps time with the clocksource of that name. */
static inline bool clock_source_is(const char *name)
{
    char source[32] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, source, sizeof source - 1);
    close(fd);
    source[strcspn(source, "\n")] = '\0';
    return size > 0 && !strcmp(source, name);
}

/* Saved around system calls: the game keeps its errno, and no thread is cancelled in mid-call. */
struct caller {
    int error;
    int cancel_state;
};

static inline struct caller caller_save(void)
{
    struct caller caller = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancel_state);
    return caller;
}

static inline void caller_restore(struct caller caller)
{
    pthread_setcancelstate(caller.cancel_state, &caller.cancel_state);
    errno = caller.error;
}

/* FNV-1a. */
static inline uint32_t text_hash(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619U;
    return hash;
}

/* Writes "hiccup: SUBJECT: REASON" to stderr, unless that would block the game or raise SIGPIPE. */
static inline void log_to_stderr(const char *subject, const char *reason)
{
    const char *texts[] = {"hiccup: ", subject, ": ", reason, "\n"};
    struct iovec parts[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        parts[i] = (struct iovec){(void *)texts[i], strlen(texts[i])};
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT)
        (void)!writev(STDERR_FILENO, parts, COUNT_OF(parts));
}

#endif
