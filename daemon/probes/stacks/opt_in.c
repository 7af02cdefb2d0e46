#include "daemon/probes/stacks/opt_in.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/stack_access.h"
#include "daemon/procfs/process.h"

/* NSpid lists a process's ids from our namespace down to its own. */
static bool shares_pid_namespace(pid_t pid)
{
    char status[PROCESS_STATUS_SIZE], *line = xprintf("\nNSpid:\t%d\n", pid);
    bool shared = file_peek(status, sizeof status, "/proc/%d/status", pid) && strstr(status, line);
    free(line);
    return shared;
}

void opt_in_open(struct opt_in *opt_in, struct proto_stacks *memory, pid_t game)
{
    uint64_t earlier_samples = proto_observe(&memory->count);
    *opt_in = (struct opt_in){.memory = memory, .relayed = earlier_samples};
    thread_init(&opt_in->thread, game);
    if (stack_access_needs_ptracer() && shares_pid_namespace(game))
        opt_in->ptracer = (uint32_t)getpid();
}

void opt_in_close(struct opt_in *opt_in)
{
    opt_in_ask(opt_in, false, false);
    *opt_in = (struct opt_in){0};
}

void opt_in_ask(struct opt_in *opt_in, bool sampling, bool has_perf)
{
    if (!opt_in->memory)
        return;
    proto_publish(&opt_in->memory->timer_wanted, sampling && !has_perf);
    proto_publish(&opt_in->memory->daemon_pid, sampling ? opt_in->ptracer : 0);
}

void opt_in_relay(struct opt_in *opt_in, uint64_t frame, struct sampler_process *sampler)
{
    struct proto_stacks *memory = opt_in->memory;
    if (!memory)
        return;
    uint64_t count = proto_observe(&memory->count);
    for (uint64_t n = count - min_u64(count - opt_in->relayed, PROTO_STACK_SAMPLES - 1); n != count;
         n++) {
        struct sampler_timer_request packet = {.request.command = SAMPLER_TIMER};
        memcpy(&packet.sample, &memory->samples[n % PROTO_STACK_SAMPLES], sizeof packet.sample);
        /* The game may have lapped us. Unlike a load, this cannot happen ahead of the copy. */
        bool lapped = atomic_fetch_add(&memory->count, 0) - n >= PROTO_STACK_SAMPLES;
        if (lapped || packet.sample.frame != frame)
            continue;
        thread_follow(&opt_in->thread, packet.sample.tid, monotonic_ns());
        packet.request.tid = opt_in->thread.tid;
        if (sampler_process_has_room(sampler, sizeof packet))
            sampler_process_send(sampler, &packet, sizeof packet, -1);
    }
    opt_in->relayed = count;
}
