#include "daemon/sampler/waits.h"

#include <elf.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/procfs/thread.h"

#define MAX_SEARCHED_THREADS 256

/* In glibc's pthread_mutex_t. */
#define MUTEX_CONTENDED 2
#define MUTEX_KIND_BITS 0x3f3U /* type, robust, inherit, protect, shared and two for elision */
#define MAX_MUTEX_USERS 4096U

#define NO_CALL (-1)

enum call_kind {
    CALL_OTHER,
    CALL_SLEEP,
    CALL_SELECT,
    CALL_ON_DESCRIPTOR,
    CALL_ON_PATH,
    CALL_FUTEX
};

/* A game's architecture may differ from ours, so <sys/syscall.h> does not have its numbers. */
static const struct {
    enum call_kind kind;
    short x86_64, i386, aarch64;
} calls[] = {
    {CALL_SLEEP, 35, 162, 101},           /* nanosleep */
    {CALL_SLEEP, 230, 267, 115},          /* clock_nanosleep */
    {CALL_SLEEP, NO_CALL, 407, NO_CALL},  /* clock_nanosleep_time64 */
    {CALL_SELECT, 23, 142, NO_CALL},      /* select */
    {CALL_SELECT, 270, 308, 72},          /* pselect6 */
    {CALL_SELECT, NO_CALL, 413, NO_CALL}, /* pselect6_time64 */
    {CALL_FUTEX, 202, 240, 98},           /* futex */
    {CALL_FUTEX, NO_CALL, 422, NO_CALL},  /* futex_time64 */
    {CALL_ON_DESCRIPTOR, 0, 3, 63},       /* read */
    {CALL_ON_DESCRIPTOR, 1, 4, 64},       /* write */
    {CALL_ON_DESCRIPTOR, 17, 180, 67},    /* pread64 */
    {CALL_ON_DESCRIPTOR, 18, 181, 68},    /* pwrite64 */
    {CALL_ON_DESCRIPTOR, 19, 145, 65},    /* readv */
    {CALL_ON_DESCRIPTOR, 20, 146, 66},    /* writev */
    {CALL_ON_DESCRIPTOR, 295, 333, 69},   /* preadv */
    {CALL_ON_DESCRIPTOR, 296, 334, 70},   /* pwritev */
    {CALL_ON_DESCRIPTOR, 327, 378, 286},  /* preadv2 */
    {CALL_ON_DESCRIPTOR, 328, 379, 287},  /* pwritev2 */
    {CALL_ON_DESCRIPTOR, 73, 143, 32},    /* flock */
    {CALL_ON_DESCRIPTOR, 74, 118, 82},    /* fsync */
    {CALL_ON_DESCRIPTOR, 75, 148, 83},    /* fdatasync */
    {CALL_ON_DESCRIPTOR, 277, 314, 84},   /* sync_file_range */
    {CALL_ON_DESCRIPTOR, 77, 194, 46},    /* ftruncate */
    {CALL_ON_DESCRIPTOR, 285, 324, 47},   /* fallocate */
    {CALL_ON_DESCRIPTOR, 187, 225, 213},  /* readahead */
    {CALL_ON_DESCRIPTOR, 217, 220, 61},   /* getdents64 */
    {CALL_ON_PATH, 257, 295, 56},         /* openat */
    {CALL_ON_PATH, 262, 300, 79},         /* fstatat */
    {CALL_ON_PATH, 332, 383, 291},        /* statx */
};

static enum call_kind kind_of(const struct architecture *architecture, long number)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (number == (architecture->elf_machine == EM_X86_64 ? calls[i].x86_64
                       : architecture->elf_machine == EM_386  ? calls[i].i386
                                                              : calls[i].aarch64))
            return calls[i].kind;
    return CALL_OTHER;
}

/* False for a pipe, a socket or a device. */
static bool read_file_path(pid_t pid, int fd, char path[PATH_MAX])
{
    char link[48];
    struct stat file;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, fd);
    if (stat(link, &file) != 0 || !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
        return false;
    /* A deleted file has no path, and the link would add a word to its last one. */
    ssize_t length = file.st_nlink ? readlink(link, path, PATH_MAX) : 0;
    path[length > 0 && length < PATH_MAX ? length : 0] = '\0';
    return true;
}

/* 0 unless the futex is in a locked pthread_mutex_t, as far as its neighbours show. */
static uint32_t read_mutex_owner(const struct game *game, const struct system_call *call)
{
    uint32_t operation = (uint32_t)call->arguments[1] & (uint32_t)FUTEX_CMD_MASK, words[5];
    if (game_read_memory(game, call->arguments[0], words, sizeof words) != sizeof words)
        return 0;
    bool wide = game->space.architecture->word_bytes == 8;
    uint32_t lock = words[0], owner = words[2], users = words[wide ? 3 : 4],
             kind = words[wide ? 4 : 3];
    bool contended = (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
                     (uint32_t)call->arguments[2] == MUTEX_CONTENDED && lock == MUTEX_CONTENDED;
    /* Robust and priority-inheriting mutexes keep their owner in the lock word too. */
    bool names_owner = lock == (owner | FUTEX_WAITERS);
    if (!(contended || names_owner) || !users || users > MAX_MUTEX_USERS || kind & ~MUTEX_KIND_BITS)
        return 0;
    return owner;
}

void wait_identify(const struct game *game, const struct system_call *call, struct wait *out)
{
    out->kind = WAIT_OTHER;
    out->owner = 0;
    out->path[0] = '\0';
    switch (call->number < 0 ? CALL_SLEEP : kind_of(game->space.architecture, call->number)) {
    case CALL_SLEEP:
        out->kind = WAIT_TIME;
        break;
    case CALL_SELECT:
        /* Without descriptors it is a sleep, as in Wine's Sleep(). */
        if (!(int)call->arguments[0])
            out->kind = WAIT_TIME;
        break;
    case CALL_ON_PATH:
        out->kind = WAIT_FILE;
        break;
    case CALL_ON_DESCRIPTOR:
        if (read_file_path(game->pid, (int)call->arguments[0], out->path))
            out->kind = WAIT_FILE;
        break;
    case CALL_FUTEX:
        out->owner = read_mutex_owner(game, call);
        out->kind = out->owner ? WAIT_MUTEX : WAIT_OTHER;
        break;
    case CALL_OTHER:
        break;
    }
}

static bool is_busy(pid_t pid, pid_t tid)
{
    return thread_is_active(thread_read_state(&(struct thread){.pid = pid, .tid = tid}));
}

pid_t wait_find_busy_thread(pid_t pid, pid_t waiter, pid_t previous)
{
    if (previous && is_busy(pid, previous))
        return previous;
    pid_t tids[THREAD_MAX_LISTED], found = 0;
    size_t count = thread_list(pid, tids);
    if (count > MAX_SEARCHED_THREADS)
        return 0;
    for (size_t i = 0; i < count; i++) {
        if (tids[i] == waiter || !is_busy(pid, tids[i]))
            continue;
        if (found)
            return 0;
        found = tids[i];
    }
    return found;
}
