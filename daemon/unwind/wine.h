/*
 * The way from Wine's Unix code to the Windows code that called it. Each thread has a stack for
 * either side. Wine's dispatcher saves the Windows registers in a "syscall frame" on the Unix
 * stack, and carries on below it. Its unwind tables lead back to them in Wine 8, but not in Wine 9.
 */
#ifndef DAEMON_UNWIND_WINE_H
#define DAEMON_UNWIND_WINE_H

#include "daemon/procfs/maps.h"
#include "daemon/unwind/snapshot.h"

bool wine_is_loaded(const struct maps *maps);

/* Whether this is the library that holds the dispatchers. */
bool wine_is_unix_ntdll(const char *path);

/* Whether the function at that address, which is in that library, is one of them. */
bool wine_is_dispatcher(const struct snapshot *snapshot, uint64_t function);

struct wine_call {
    uint64_t frame; /* the address of the syscall frame */
    struct registers registers;
};

/*
 * Finds the call that the thread is in, above `sp` on its Unix stack. `in_dispatcher` says that
 * `sp` is the dispatcher's. False if there is none, or if it could be one of several.
 */
bool wine_find_call(const struct maps *maps, struct snapshot *unix_side, uint64_t sp,
                    bool in_dispatcher, struct wine_call *out);

/*
 * The same for a thread that was interrupted in the dispatcher while on its Windows stack. Saving
 * the registers there takes much of the time of a short call. It reads /proc/PID/mem.
 */
bool wine_find_entering_call(const struct maps *maps, int memory_fd,
                             const struct registers *registers, struct wine_call *out);

/*
 * Copies up to `size` bytes of the Windows stack from /proc/PID/mem. That is later than the Unix
 * stack was copied, so this fails unless the thread's last call is still from the same place.
 */
bool wine_copy_stack(int memory_fd, const struct wine_call *call, uint8_t *stack, size_t size,
                     struct snapshot *out);

#endif
