/* The probes of one session, and the add-on memory that they read. */
#ifndef DAEMON_SESSION_PROBE_SET_H
#define DAEMON_SESSION_PROBE_SET_H

#include "daemon/probes/probe.h"
#include "daemon/session/mapping.h"

/* The loop's timers may fire this much before their time. */
#define TIMER_EARLY_NS (2 * NS_PER_MS)

struct probes {
    struct running_probe {
        const struct probe *probe;
        void *state;
        uint64_t due_ns; /* when it wants the next reading; UINT64_MAX for any time */
    } * running;
    size_t count;
    struct mapping addons[PROTO_ADDONS];
};

/* Starts the probes that need no add-on. */
void probes_start(struct probes *probes, struct probe_host *host);

/* Starts that add-on's probe. Ignores an unknown add-on. Returns what mapping_open() does. */
const char *probes_attach(struct probes *probes, struct probe_host *host, uint32_t addon, int fd);

void probes_stop(struct probes *probes);

/* Calls that hook of each probe that has it. */
#define PROBES_CALL(probes, hook, ...)              \
    for (size_t i_ = 0; i_ < (probes)->count; i_++) \
        if ((probes)->running[i_].probe->hook)      \
    (probes)->running[i_].probe->hook((probes)->running[i_].state, __VA_ARGS__)

/* Whether any probe excludes the frame. */
bool probes_exclude_frame(const struct probes *probes, const struct frame *frame);

/* Calls after_read, and returns the shortest delay that they ask for, at most `longest_ns`. */
uint64_t probes_after_read(struct probes *probes, uint64_t now_ns, uint64_t longest_ns);

/* Calls instead_of_read. Returns as the above does, or 0 if a probe needs the reading. */
uint64_t probes_instead_of_read(struct probes *probes, uint64_t now_ns, uint64_t longest_ns);

/* The running probe that answers that command, or NULL. */
const struct running_probe *probes_find(const struct probes *probes, const char *command);

#endif
