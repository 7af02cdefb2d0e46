/* What each GPU pass cost over the frames of a window. */
#ifndef DAEMON_PROBES_GPU_PASSES_H
#define DAEMON_PROBES_GPU_PASSES_H

#include "common/base/json.h"
#include "proto/gpu.h"

#define GPU_PASSES_REPORTED 16U

struct gpu_pass_cost {
    uint32_t name;
    uint32_t frames;     /* in which it ran */
    uint32_t last_frame; /* the last of those, as a count of gpu_passes.frames */
    uint32_t counted;    /* times that it ran with statistics */
    uint64_t frame_ns;   /* in that last frame */
    uint64_t max_ns;
    double sum_ns;
    double overdraw_sum;
};

/* All zero is empty. */
struct gpu_passes {
    uint32_t frames;
    struct gpu_pass_cost by_name[PROTO_GPU_NAMES];
};

/* Adds one frame. Passes that share a name are summed, and invalid ones are ignored. */
void gpu_passes_add(struct gpu_passes *costs, const struct proto_gpu_pass *passes, size_t count);

/* Copies out the passes with the most total time, costliest first, and returns how many. */
size_t gpu_passes_costliest(const struct gpu_passes *costs,
                            struct gpu_pass_cost out[GPU_PASSES_REPORTED]);

/* {"name", "mean_time", "max_time"}, and "overdraw" if it is known. */
cJSON *gpu_pass_json(const struct gpu_pass_cost *cost, const char *name);

#endif
