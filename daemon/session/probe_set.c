#include "daemon/session/probe_set.h"

#include <stdlib.h>

#define ENTRY(name) extern const struct probe probe_##name;
#include "probes.def"
#undef ENTRY

#define ENTRY(name) &probe_##name,
static const struct probe *const all[] = {
#include "probes.def"
    NULL,
};

static void start_one(struct probes *probes, const struct probe *probe, struct probe_host *host)
{
    void *state = probe->start(host, probes->addons[probe->addon].memory);
    if (state)
        probes->running[probes->count++] = (struct running_probe){.probe = probe, .state = state};
}

void probes_start(struct probes *probes, struct probe_host *host)
{
    *probes = (struct probes){.running = xcalloc(COUNT_OF(all), sizeof *probes->running)};
    for (size_t i = 0; all[i]; i++)
        if (all[i]->addon == PROTO_ADDON_NONE)
            start_one(probes, all[i], host);
}

const char *probes_attach(struct probes *probes, struct probe_host *host, uint32_t addon, int fd)
{
    for (size_t i = 0; all[i]; i++) {
        if (addon == PROTO_ADDON_NONE || all[i]->addon != addon || probes->addons[addon].memory)
            continue;
        const char *violation = mapping_open(&probes->addons[addon], fd, all[i]->memory_size);
        if (!violation)
            start_one(probes, all[i], host);
        return violation;
    }
    return NULL;
}

void probes_stop(struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        probes->running[i].probe->stop(probes->running[i].state);
    for (size_t i = 0; i < PROTO_ADDONS; i++)
        mapping_close(&probes->addons[i]);
    free(probes->running);
    *probes = (struct probes){0};
}

bool probes_exclude_frame(const struct probes *probes, const struct frame *frame)
{
    for (size_t i = 0; i < probes->count; i++) {
        const struct running_probe *running = &probes->running[i];
        if (running->probe->excludes_frame && running->probe->excludes_frame(running->state, frame))
            return true;
    }
    return false;
}

uint64_t probes_after_read(struct probes *probes, uint64_t now_ns, uint64_t longest_ns)
{
    for (size_t i = 0; i < probes->count; i++) {
        struct running_probe *running = &probes->running[i];
        uint64_t delay_ns =
            running->probe->after_read ? running->probe->after_read(running->state, now_ns) : 0;
        running->due_ns = delay_ns ? now_ns + delay_ns : UINT64_MAX;
        longest_ns = min_u64(longest_ns, running->due_ns - now_ns);
    }
    return longest_ns;
}

uint64_t probes_instead_of_read(struct probes *probes, uint64_t now_ns, uint64_t longest_ns)
{
    for (size_t i = 0; i < probes->count && longest_ns; i++) {
        struct running_probe *running = &probes->running[i];
        if (running->due_ns <= now_ns + TIMER_EARLY_NS) {
            const struct probe *probe = running->probe;
            running->due_ns =
                now_ns +
                (probe->instead_of_read ? probe->instead_of_read(running->state, now_ns) : 0);
        }
        longest_ns = min_u64(longest_ns, running->due_ns - now_ns);
    }
    return longest_ns;
}

const struct running_probe *probes_find(const struct probes *probes, const char *command)
{
    for (size_t i = 0; i < probes->count; i++)
        if (probes->running[i].probe->command &&
            !strcmp(probes->running[i].probe->command, command))
            return &probes->running[i];
    return NULL;
}
