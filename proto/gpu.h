/*
 * The shared memory of PROTO_ADDON_GPU: what the Vulkan timer pool knows beyond a frame's GPU time.
 * Only the game writes it. The layout is the same for 32-bit and 64-bit processes.
 */
#ifndef PROTO_GPU_H
#define PROTO_GPU_H

#include "proto/session.h"

#define PROTO_GPU_VERSION 1u

#define PROTO_GPU_NAME_SIZE 48u
#define PROTO_GPU_STATE_SIZE 96u
#define PROTO_GPU_NAMES 1024u
#define PROTO_GPU_FRAME_PASSES 4096u
#define PROTO_GPU_LOG_PASSES 32768u
#define PROTO_GPU_BARRIERS 256u

struct proto_gpu_device {
    char name[PROTO_TEXT_SIZE];
    char driver[PROTO_TEXT_SIZE];
};

struct proto_gpu_name {
    char text[PROTO_GPU_NAME_SIZE];
};

/* A record, stamped with the frame's id. It is written before the frame's GPU time. */
struct proto_gpu_frame {
    /* From proto_gpu_session(). Needed because frame ids restart and this memory does not. */
    uint64_t session;
    uint64_t first_pass; /* a position in the log */
    uint32_t pass_count;
    uint32_t has_barriers;
    uint32_t barriers;
    uint32_t redundant_barriers;
    uint64_t memory_used_bytes;
    uint64_t memory_budget_bytes; /* 0 if the driver does not tell */
};

/* Name 0 stands for all passes that came after the table of names was full. */
struct proto_gpu_pass {
    uint64_t ns;
    uint32_t name;
    float overdraw; /* negative without statistics */
};

/* The verdict bits of hiccup_vulkan.h. */
#define PROTO_GPU_CHANGES_STATE 1u
#define PROTO_GPU_GUARDS_WRITE 2u
#define PROTO_GPU_REDUNDANT 4u

struct proto_gpu_barrier {
    char pass[PROTO_GPU_NAME_SIZE];
    char resource[PROTO_GPU_NAME_SIZE];
    char before[PROTO_GPU_STATE_SIZE];
    char after[PROTO_GPU_STATE_SIZE];
    uint32_t reason;
    uint32_t verdict;
};

/* The header of one recent frame's barriers. Their records carry the same stamp as this one. */
struct proto_gpu_table {
    uint64_t session; /* 0 while the inspector is off */
    uint32_t count;
    uint32_t left_out;
};

struct proto_gpu {
    proto_u32 version; /* 0 until the game has set the memory up */
    proto_u32 reserved;
    /*
     * Counts the passes ever logged, and is raised before they are written. A reader's copy is
     * intact if, after copying, this is at most PROTO_GPU_LOG_PASSES beyond the first pass copied.
     */
    proto_u64 log_head;
    proto_u64 device[PROTO_RECORD_WORDS(struct proto_gpu_device)];
    proto_u64 names[PROTO_GPU_NAMES][PROTO_RECORD_WORDS(struct proto_gpu_name)]; /* written once */
    proto_u64 frames[PROTO_RING_FRAMES][PROTO_RECORD_WORDS(struct proto_gpu_frame)];
    proto_u64 log[PROTO_GPU_LOG_PASSES][2];
    proto_u64 table[PROTO_RECORD_WORDS(struct proto_gpu_table)];
    proto_u64 barriers[PROTO_GPU_BARRIERS][PROTO_RECORD_WORDS(struct proto_gpu_barrier)];
};

_Static_assert(sizeof(struct proto_gpu_pass) == 16, "layout");
_Static_assert(offsetof(struct proto_gpu, names) == 536, "layout");
_Static_assert(offsetof(struct proto_gpu, frames) == 57880, "layout");
_Static_assert(offsetof(struct proto_gpu, log) == 115224, "layout");
_Static_assert(offsetof(struct proto_gpu, table) == 639512, "layout");
_Static_assert(sizeof(struct proto_gpu) == 717360, "layout");

/* The name of a hiccup_vk_reason. */
static inline const char *proto_gpu_reason_text(uint32_t reason)
{
    static const char texts[][6] = {"", "RAW", "WAR", "WAW", "FINAL"};
    return texts[reason < sizeof texts / sizeof *texts ? reason : 0];
}

/* The tag of a session: the first eight characters of its session_id. */
static inline uint64_t proto_gpu_session(const char *session_id)
{
    uint64_t tag;
    memcpy(&tag, session_id, sizeof tag);
    return tag;
}

static inline void proto_gpu_log_write(struct proto_gpu *shm, uint64_t position,
                                       struct proto_gpu_pass pass)
{
    uint64_t words[2];
    memcpy(words, &pass, sizeof words);
    proto_publish(&shm->log[position % PROTO_GPU_LOG_PASSES][0], words[0]);
    proto_publish(&shm->log[position % PROTO_GPU_LOG_PASSES][1], words[1]);
}

/* False if any of the passes was overwritten, before the copy or during it. */
static inline bool proto_gpu_log_read(const struct proto_gpu *shm, uint64_t first, uint32_t count,
                                      struct proto_gpu_pass *passes)
{
    for (uint32_t i = 0; i < count; i++) {
        const proto_u64 *entry = shm->log[(first + i) % PROTO_GPU_LOG_PASSES];
        uint64_t words[2] = {proto_observe(&entry[0]), proto_observe(&entry[1])};
        memcpy(&passes[i], words, sizeof words);
    }
    return proto_observe(&shm->log_head) - first <= PROTO_GPU_LOG_PASSES;
}

#endif
