#include "daemon/probes/stacks/unwinder.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/ancestry.h"
#include "common/base/stack_access.h"
#include "daemon/probes/stacks/sampler_process.h"

#define MAX_READERS 16

struct reader {
    struct list link;
    pid_t launcher;
    int fd;
};

void unwinder_open(struct unwinder *unwinder, uv_loop_t *loop, const char *state_dir)
{
    *unwinder = (struct unwinder){
        .loop = loop,
        .state_dir = state_dir,
        .has_perf = stack_access_has_perf(),
    };
    list_init(&unwinder->samplers);
    list_init(&unwinder->readers);
    list_init(&unwinder->games);
}

static bool has_hung_up(const struct reader *reader)
{
    return poll(&(struct pollfd){.fd = reader->fd}, 1, 0) > 0;
}

/* Drops those whose launcher has hung up, or all. Returns how many are left. */
static size_t drop_readers(struct unwinder *unwinder, bool all)
{
    size_t left = 0;
    LIST_EACH (struct reader, reader, &unwinder->readers) {
        if (!all && !has_hung_up(reader)) {
            left++;
            continue;
        }
        list_remove(&reader->link);
        close(reader->fd);
        free(reader);
    }
    return left;
}

void unwinder_close(struct unwinder *unwinder)
{
    drop_readers(unwinder, true);
    sampler_processes_reap(&unwinder->samplers);
}

void unwinder_add_reader(struct unwinder *unwinder, pid_t launcher, uid_t uid, int fd)
{
    if (uid != geteuid() || drop_readers(unwinder, false) == MAX_READERS)
        return;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return;
    struct reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct reader){.launcher = launcher, .fd = copy};
    list_append(&unwinder->readers, &reader->link);
}

int unwinder_find_reader(struct unwinder *unwinder, pid_t game)
{
    LIST_EACH (struct reader, reader, &unwinder->readers)
        if (!has_hung_up(reader) && process_descends_from(game, reader->launcher))
            return reader->fd;
    return -1;
}
