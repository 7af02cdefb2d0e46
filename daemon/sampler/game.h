/* What the sampler reads of its game with a debugger's rights, though it never attaches. */
#ifndef DAEMON_SAMPLER_GAME_H
#define DAEMON_SAMPLER_GAME_H

#include "daemon/unwind/address_space.h"

struct game {
    pid_t pid;
    uid_t uid;
    uint64_t start_ticks;
    struct address_space space; /* its `memory_fd` is -1 while we may not read the memory */

    /* Where Yama forbids our own reads, the launcher does them; see proto/reader.h. */
    int reader_fd; /* -1 for none */
    int reply_fds[2];
    uint32_t serial;
    bool through_reader;
};

/* Where a sleeping thread is, from /proc/PID/task/TID/syscall. */
struct system_call {
    long number; /* -1 outside a call, as in a page fault */
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
};

void game_init(struct game *game, pid_t pid, uid_t uid);

/* Call it for each overdue frame. False if the process has ended, or may not be read. */
bool game_open(struct game *game);
void game_close(struct game *game);

/* Returns 0, -EAGAIN for a thread that is running, -EACCES or -ETIMEDOUT. */
int game_read_system_call(struct game *game, pid_t tid, struct system_call *out);

/* Returns the number of bytes read. */
size_t game_read_memory(const struct game *game, uint64_t address, void *out, size_t size);

#endif
