/* One overdue frame: the thread that holds it up, and the file or thread that it waits for. */
#ifndef DAEMON_SAMPLER_STALL_H
#define DAEMON_SAMPLER_STALL_H

#include "daemon/sampler/game_folder.h"
#include "daemon/sampler/track.h"

#define STALL_MAX_FILES 16

/* The waiter or the holder, which can change within a frame. The thread watched longest counts. */
struct role {
    struct track *current;
    struct track *longest; /* of the earlier ones */
};

/* Takes no more samples of the current thread. */
void role_stop(struct role *role);

/* Set `game` and `folder`, and zero the rest. */
struct stall {
    struct game *game;
    const struct game_folder *folder;
    struct role waiter;
    struct role holder;
    struct thread owner; /* of the mutex */
    pid_t busy_thread;
    size_t file_count;
    char *files[STALL_MAX_FILES];
};

void stall_sample(struct stall *stall, pid_t tid, uint64_t frame_age_ns);

/* Adds a sample that the game took of `tid`, if that thread is being watched. */
void stall_add_timer_sample(struct stall *stall, pid_t tid,
                            const struct proto_stack_sample *sample);

/* Unwinds the samples that have come in since. */
void stall_collect(struct stall *stall);

/* Takes no more samples until the next stall_sample(). */
void stall_stop(struct stall *stall);

/* Fills in the stacks, threads and file, or the reason why there is no stack. */
void stall_blame(struct stall *stall, uint64_t end_ns, uint64_t frame_ns,
                 struct sampler_reply *reply);

/* Forgets the samples. */
void stall_clear(struct stall *stall);

#endif
