/* What the Vulkan layer knows beyond frame times: the memory of PROTO_ADDON_LAYER. */
#ifndef PROTO_LAYER_H
#define PROTO_LAYER_H

#include "proto/gpu.h"
#include "proto/uuid.h"

#define PROTO_LAYER_VERSION 1u

/* Twice the ring, because the daemon reads a frame again when its GPU time arrives. */
#define PROTO_LAYER_FRAMES (2 * PROTO_RING_FRAMES)

/* The environment variables through which `hiccup run`, or a user, configures the layer. */
#define PROTO_LAYER_ENV_APP "HICCUP_APP"
#define PROTO_LAYER_ENV_APP_VERSION "HICCUP_APP_VERSION"
#define PROTO_LAYER_ENV_TARGET_FPS "HICCUP_TARGET_FPS"
#define PROTO_LAYER_ENV_LAUNCH_ID "HICCUP_LAUNCH_ID"
/* Seconds, as a decimal: the layer records no frame for that long after the first present. */
#define PROTO_LAYER_ENV_SKIP "HICCUP_SKIP_SECONDS"
/* If it is set to 1, the layer adds nothing to the game's batches, and gives no GPU times. */
#define PROTO_LAYER_ENV_NO_GPU_TIMES "HICCUP_NO_GPU_TIMES"

/* The OpenGL interposer, which shares this memory's layout and the variables above. */
#define PROTO_LAYER_OPENGL_LIBRARY "libhiccup-opengl.so"
/* Its `present_mode`. No VkPresentModeKHR is this large. */
#define PROTO_LAYER_PRESENT_OPENGL UINT32_MAX

/* As `game_tid`: a helper presents, and the daemon cannot tell for which thread. */
#define PROTO_LAYER_UNKNOWN_THREAD UINT32_MAX

/* A record of this is stamped with the frame's id, and written before the frame. */
struct proto_layer_frame {
    uint64_t pipeline_ns;
    uint32_t pipelines;
    uint32_t present_mode; /* a VkPresentModeKHR */
    uint32_t width;
    uint32_t height;
};

struct proto_layer {
    proto_u32 version;   /* published after `launch_id` */
    proto_u32 calls;     /* intercepted calls in progress, less the workers' pipeline creation */
    proto_u64 pipelines; /* so far, those before the first frame included */
    proto_u64 pipeline_ns;
    char launch_id[40];                                         /* a UUID or "" */
    proto_u64 gpu[PROTO_RECORD_WORDS(struct proto_gpu_device)]; /* the presenting GPU */
    proto_u32 display_calls;   /* those of `calls` that can wait for the compositor */
    proto_u32 device_tid;      /* the thread that created the presenting device; 0 from 0.1.0 */
    proto_u32 presenter_spins; /* the presenter is known to busy-wait for its next frame */
    /*
     * The only word that the daemon writes: the thread that makes the frames, which may be the
     * presenter. While it is 0, both sides use proto_layer_likely_game_tid().
     */
    proto_u32 game_tid;
    proto_u64 reserved[21];
    proto_u64 frames[PROTO_LAYER_FRAMES][PROTO_RECORD_WORDS(struct proto_layer_frame)];
};

_Static_assert(offsetof(struct proto_layer, gpu) == 64, "layout");
_Static_assert(offsetof(struct proto_layer, frames) == 768, "layout");
_Static_assert(sizeof(struct proto_layer) == 66304, "layout");

/* Thread ids are in the game's own PID namespace, where the main thread's is the process's. */
static inline uint32_t proto_layer_likely_game_tid(uint32_t presenter_tid, uint32_t device_tid,
                                                   uint32_t main_tid)
{
    bool other_made_device = device_tid && device_tid != presenter_tid;
    return other_made_device && presenter_tid != main_tid ? device_tid : main_tid;
}

#endif
