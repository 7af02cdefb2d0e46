/*
 * The shared memory of one session: a sealed memfd that the game makes and the daemon maps.
 * docs/protocol.md explains it. The layout is the same for 32-bit and 64-bit processes.
 */
#ifndef PROTO_SESSION_H
#define PROTO_SESSION_H

#include "proto/atomic.h"

#define PROTO_MAGIC 0x50554348u /* "HCUP" */
#define PROTO_VERSION 1u

#define PROTO_RING_FRAMES 1024u
/* Twice the ring: a GPU time may come before its frame ends, while the old slot is unread. */
#define PROTO_GPU_WORDS (2 * PROTO_RING_FRAMES)
#define PROTO_GPU_LAG_FRAMES 16u
#define PROTO_MAX_TIME_NS (3600 * UINT64_C(1000000000))
#define PROTO_NAME_SIZE 128u
#define PROTO_KEYS 64u
#define PROTO_KEY_SIZE 64u
#define PROTO_TEXT_SIZE 256u
#define PROTO_TEXT_LOG 256u
#define PROTO_REFUSED_KEYS 16u
#define PROTO_STALLS 128u

enum proto_source {
    PROTO_SOURCE_CLIENT,
    PROTO_SOURCE_LAYER,
    PROTO_SOURCE_REPLAY,
    PROTO_SOURCES,
};

/* The low byte holds the reasons of hiccup.h; the rest is for the add-on libraries. */
#define PROTO_PAUSE_PUBLIC 0xffu
#define PROTO_PAUSE_NOT_READY 0x1u
#define PROTO_PAUSE_LOADING 0x2u
#define PROTO_PAUSE_UNFOCUSED 0x4u
#define PROTO_PAUSE_DT 0x100u

/* The values of HICCUP_CAUSE_* and HICCUP_CONSENT_*. */
enum proto_cause {
    PROTO_CAUSE_UNKNOWN,
    PROTO_CAUSE_CPU,
    PROTO_CAUSE_SCHEDULER,
    PROTO_CAUSE_IO,
    PROTO_CAUSE_BLOCKED,
    PROTO_CAUSE_GPU,
    PROTO_CAUSE_SHADER,
    PROTO_CAUSES,
};

enum proto_consent {
    PROTO_CONSENT_UNSET,
    PROTO_CONSENT_GRANTED,
    PROTO_CONSENT_DENIED,
};

/* `consent` and `denials` change in one store, so no reader finds a denial half made. */
#define PROTO_FEATURE_ATOMIC_CONSENT 0x1u

/* Written once, before the memory is shared. */
struct proto_identity {
    uint32_t magic;
    uint32_t version;
    uint32_t features; /* PROTO_FEATURE_*: additions that a daemon may ignore */
    uint32_t source;
    uint8_t session_id[16];
    uint64_t start_unix_ns;
    uint8_t launch_id[16]; /* the UUID in $HICCUP_LAUNCH_ID; all zero without one */
    uint64_t reserved[1];
    char app_name[PROTO_NAME_SIZE];
    char app_version[PROTO_NAME_SIZE];
};

#define PROTO_FRAME_CPU_MEASURED 1u
#define PROTO_FRAME_DISPLAYED 2u /* in a replay: the interval is between changes of the screen */

/* Each ring slot is a record of this struct, stamped with the frame's id. */
struct proto_frame {
    uint64_t cpu_ns;
    uint64_t interval_ns;
    uint64_t end_ns;     /* CLOCK_MONOTONIC */
    uint64_t wait_ns;    /* for the GPU or vsync */
    uint64_t target_fps; /* a double */
    uint32_t cuts;       /* proto_game.cuts when the frame ended */
    uint32_t flags;
    uint64_t reserved;
};

/* A string value, and the frames that it applies to. */
struct proto_text {
    uint64_t from_frame;
    uint64_t until_frame; /* exclusive */
    uint64_t key;         /* an index into proto_session.texts */
    char value[PROTO_TEXT_SIZE];
};

#define PROTO_TEXT_USER_ID PROTO_KEYS
#define PROTO_TEXT_ANONYMOUS_ID (PROTO_KEYS + 1)
#define PROTO_TEXTS (PROTO_KEYS + 2)

enum proto_key_type {
    PROTO_KEY_STRING = 1,
    PROTO_KEY_INT,
    PROTO_KEY_NUMBER,
    PROTO_KEY_BYTES,
    PROTO_KEY_BYTE_COUNTER,
};

/* The name and type are fixed once proto_game.key_count covers the key. */
struct proto_key {
    char name[PROTO_KEY_SIZE];
    uint32_t type; /* or, of a refused key, its enum proto_key_fault */
    uint32_t reserved;
    proto_u64 number;
};

/* The sums of one frame's hiccup_note_stall() calls, by cause. */
struct proto_stall {
    uint64_t frame;
    uint64_t ns[PROTO_CAUSES];
};

/* The game's state. Its counters are free-running. */
struct proto_game {
    proto_u64 head;       /* the id of the last frame written */
    proto_u64 target_fps; /* a double */
    proto_u32 cuts;       /* raised wherever a window must end, as at a pause */
    proto_u32 pause_reasons;
    proto_u32 said_goodbye; /* set by a clean shutdown */
    proto_u32 flushes;      /* calls of hiccup_flush */
    proto_u32 window_reads; /* calls of hiccup_window, which make the daemon read more often */
    proto_u32 frame_tid;    /* in the game's own PID namespace; at most a second old */
    proto_u32 key_count;
    proto_u32 refused_key_count;
    proto_u64 resume_ns; /* CLOCK_MONOTONIC of the start or of the last resume */
    proto_u64 stall_count;
    proto_u64 sample_rate; /* a double */
    proto_u32 consent;
    proto_u32 denials;       /* counted, so that a later grant cannot hide a denial */
    proto_u64 consent_frame; /* the last frame before the answer changed */
    proto_u64 loading_count;
    proto_u64 loading_ns;       /* of the loading pauses that have ended */
    proto_u64 loading_since_ns; /* CLOCK_MONOTONIC */
    proto_u64 reserved[18];
};

struct proto_family {
    uint32_t frames;
    uint32_t hiccups;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t sum_ns;
};

/* The open window. */
struct proto_window {
    uint64_t threshold_ns; /* a double */
    struct proto_family cpu;
    struct proto_family gpu;
    struct proto_family present;
};

/* The frame counts already stored, from which a daemon that has lost its store can resume. */
struct proto_receipt {
    uint64_t reports;
    uint64_t reported;
    uint64_t discarded;
    uint64_t lost;
    uint64_t invalid;
};

/* The only part that the daemon writes. */
struct proto_feedback {
    proto_u64 read;         /* the id of the last frame read */
    proto_u64 threshold_ns; /* the game wakes the daemon for a longer frame */
    proto_u32 flushes_done; /* a futex */
    proto_u32 dismissed;    /* the daemon has ended the session: do not reconnect */
    /* Two copies, written in turn, so that one is whole even if the daemon stops half-way. */
    proto_u64 window[2][PROTO_RECORD_WORDS(struct proto_window)];
    proto_u64 receipt[PROTO_RECORD_WORDS(struct proto_receipt)];
    proto_u64 stored_grant; /* 1 + `denials` at the time of the last stored grant, or 0 */
    proto_u64 reserved[26];
};

struct proto_session {
    struct proto_identity identity;
    struct proto_game game;
    struct proto_feedback feedback;
    proto_u64 ring[PROTO_RING_FRAMES][PROTO_RECORD_WORDS(struct proto_frame)];
    proto_u64 gpu[PROTO_GPU_WORDS];
    struct proto_key keys[PROTO_KEYS];
    struct proto_key refused_keys[PROTO_REFUSED_KEYS];
    proto_u64 stalls[PROTO_STALLS][PROTO_RECORD_WORDS(struct proto_stall)];
    proto_u64 texts[PROTO_TEXTS][PROTO_RECORD_WORDS(struct proto_text)];
    proto_u64 old_texts[PROTO_TEXT_LOG][PROTO_RECORD_WORDS(struct proto_text)];
};

_Static_assert(offsetof(struct proto_session, game) == 320, "layout");
_Static_assert(offsetof(struct proto_session, feedback) == 576, "layout");
_Static_assert(offsetof(struct proto_session, ring) == 1088, "layout");
_Static_assert(offsetof(struct proto_session, gpu) == 66624, "layout");
_Static_assert(offsetof(struct proto_session, keys) == 83008, "layout");
_Static_assert(offsetof(struct proto_session, stalls) == 89408, "layout");
_Static_assert(offsetof(struct proto_session, texts) == 98624, "layout");
_Static_assert(sizeof(struct proto_session) == 191360, "layout");

#endif
