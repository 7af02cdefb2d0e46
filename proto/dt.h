/*
 * The memory of PROTO_ADDON_DT, through which `hiccup dt` has a game run its differential timer.
 * The daemon writes `request`, and the game all else. The layout is the same for 32 and 64 bits.
 *
 * A request's stamp is its id. The game takes each id once, and runs for as long as the stamp
 * stays. It writes the rows and the table before the status that says PROTO_DT_DONE, and leaves
 * them alone until the next request.
 */
#ifndef PROTO_DT_H
#define PROTO_DT_H

#include "proto/atomic.h"

#define PROTO_DT_VERSION 1u

#define PROTO_DT_MAX_ZONES 1024u
#define PROTO_DT_MAX_ROWS (1 + PROTO_DT_MAX_ZONES)
#define PROTO_DT_MAX_SAMPLES 100000u
#define PROTO_DT_MAX_WARMUP 100000u
#define PROTO_DT_MAX_ROUNDS 1000u
#define PROTO_DT_NAME_SIZE 256u
#define PROTO_DT_TABLE_SIZE (1024u * 1024u)

/* In a request, this leaves a setting at the game's value. */
#define PROTO_DT_UNSET UINT32_MAX

struct proto_dt_settings {
    uint32_t samples;
    uint32_t warmup;
    uint32_t rounds;
    uint32_t in_fps;
};

enum proto_dt_state {
    PROTO_DT_RUNNING = 1,
    PROTO_DT_DONE,
    PROTO_DT_FAILED,    /* `table` holds the reason */
    PROTO_DT_BUSY,      /* the game's own run is in progress */
    PROTO_DT_CANCELLED, /* by either side */
};

struct proto_dt_status {
    uint64_t request;
    uint64_t frames_done;
    uint64_t frames_total; /* grows when a zone is first seen */
    struct proto_dt_settings settings;
    uint32_t state;
    uint32_t row_count;
    uint32_t vsync_hz; /* the refresh rate that seems to hide savings, or 0 */
    uint32_t reserved;
};

/* A hiccup_dt_result without its samples. */
struct proto_dt_row {
    char name[PROTO_DT_NAME_SIZE];
    double median_ms;
    double mean_ms;
    double worst_ms;
    double std_dev_ms;
    double saving_ms;
    double saving_low_ms;
    double saving_high_ms;
    uint32_t has_interval;
    uint32_t significant;
};

struct proto_dt {
    proto_u32 version;
    proto_u32 allowed;
    proto_u64 request[PROTO_RECORD_WORDS(struct proto_dt_settings)];
    proto_u64 status[PROTO_RECORD_WORDS(struct proto_dt_status)];
    proto_u64 reserved[20];
    struct proto_dt_row rows[PROTO_DT_MAX_ROWS];
    char table[PROTO_DT_TABLE_SIZE];
};

_Static_assert(sizeof(struct proto_dt_status) == 56, "layout");
_Static_assert(sizeof(struct proto_dt_row) == 320, "layout");
_Static_assert(offsetof(struct proto_dt, status) == 32, "layout");
_Static_assert(offsetof(struct proto_dt, rows) == 256, "layout");
_Static_assert(sizeof(struct proto_dt) == 1376832, "layout");

#endif
