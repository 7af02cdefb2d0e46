/* A timeline in the Trace Event JSON format, as the store keeps it and Perfetto opens it. */
#ifndef DAEMON_PROBES_PROFILE_TRACE_H
#define DAEMON_PROBES_PROFILE_TRACE_H

#include "common/base/json.h"
#include "common/events/trace_format.h"
#include "daemon/probes/profile/timeline.h"

/* Past either limit, the shortest zones are left out. */
#define TRACE_MAX_ZONES 20000U
#define TRACE_MAX_BYTES (3 * MIB)

struct trace_frame {
    uint64_t id;
    int64_t begin_ns;
    int64_t end_ns;
    bool hiccup;
    bool has_allocations;
    struct allocations allocations;
};

/*
 * Returns one line, which the caller frees. `recorder` supplies the GPU passes and loss counters.
 * `about` becomes "otherData" and gains "lost"; its "app" names the process.
 */
char *trace_write(const struct timeline *timeline, const struct recorder *recorder,
                  const struct trace_frame *frames, size_t frame_count, cJSON *about);

#endif
