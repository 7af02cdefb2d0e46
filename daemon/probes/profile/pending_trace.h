/* A trace that is still waiting for the frame after its hiccup, and for both frames' GPU passes. */
#ifndef DAEMON_PROBES_PROFILE_PENDING_TRACE_H
#define DAEMON_PROBES_PROFILE_PENDING_TRACE_H

#include "daemon/probes/profile/trace.h"

/* With three frames in flight, a slow GPU frame stalls the CPU three frames later. */
#define TRACE_FRAMES_BEFORE 3U
#define TRACE_TIMEOUT_NS ((int64_t)NS_PER_S)

struct pending_trace {
    struct recording recording;
    struct trace_frame frames[TRACE_FRAMES_BEFORE + 2];
    size_t frame_count;
    uint64_t last_frame; /* the id of the last frame to include */
    uint32_t frame_tid;
    bool copied_again;
    bool awaits_cause; /* which is final only when the hiccup's frame has settled */
    int64_t deadline_ns;
    cJSON *about;
    struct recorder sealed; /* a copy of the names and passes, once it is sealed */
};

/* Copies the rings. `frames` ends with the hiccup, and id 0 is unknown. Takes over `about`. */
struct pending_trace *pending_trace_start(const struct recorder *recorder, uint32_t frame_tid,
                                          const struct trace_frame frames[TRACE_FRAMES_BEFORE + 1],
                                          cJSON *about);

/* Call it for every frame that is read while the trace is pending. */
void pending_trace_add_frame(struct pending_trace *trace, const struct trace_frame *frame);

/* Call it often, before the rings wrap. Returns true once there is nothing more to wait for. */
bool pending_trace_poll(struct pending_trace *trace, const struct recorder *recorder,
                        uint64_t last_frame_read);

/* Copies the remaining data, complete or not. The trace never reads the game's memory again. */
void pending_trace_seal(struct pending_trace *trace, const struct recorder *recorder);

/* For a sealed trace, on any thread: it can take tens of ms. Returns what trace_write does. */
char *pending_trace_write(struct pending_trace *trace);

size_t pending_trace_size_bytes(const struct pending_trace *trace);
void pending_trace_free(struct pending_trace *trace);

#endif
