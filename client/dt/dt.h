/* The differential timer's internal interface. Its files also compile as one: see drop-in.awk. */
#ifndef CLIENT_DT_DT_H
#define CLIENT_DT_DT_H

#include <hiccup_dt.h>

#include "proto/dt.h"

#ifndef DT_INTERNAL
#define DT_INTERNAL
#endif

/* Configuration 0 has every zone on, and configuration N leaves out the Nth zone. */
#define DT_BASELINE 0u

/* A run is a series of blocks: a warm-up, then some samples of one configuration. */
struct dt_run {
    struct proto_dt_settings settings;
    uint64_t random;
    const char *failure;
    uint64_t frames_done;
    uint64_t frames_ignored;
    uint32_t ignored_in_a_row;

    bool discovering; /* in the untimed block that finds the zones, before round 1 of many */
    uint32_t round;
    uint32_t block; /* in the round */
    uint32_t frame; /* in the block */
    uint32_t config_count;
    uint32_t order[PROTO_DT_MAX_ROWS];
    double *times_ms[PROTO_DT_MAX_ROWS]; /* of each configuration, in the order taken */
};

/* A finished run. It owns all that its results point to. */
struct dt_report {
    struct proto_dt_settings settings;
    size_t count;
    hiccup_dt_result_double *results;
    hiccup_dt_result_float *float_results;
    uint32_t vsync_hz;
    uint32_t zones_missed;
    bool zones_overflowed;
    uint64_t frames_ignored;
    char *table;
};

/* zones.c: safe from any thread. */
DT_INTERNAL uint32_t dt_zone_count(void);
DT_INTERNAL bool dt_zones_overflowed(void);
/* Valid until dt_zones_forget. */
DT_INTERNAL const char *dt_config_name(uint32_t config);
/* Applies the configuration. Until dt_zones_idle(), zones are looked up by name, not address. */
DT_INTERNAL void dt_zones_apply(uint32_t config);
DT_INTERNAL void dt_zones_idle(void);
DT_INTERNAL void dt_zones_forget(void);
DT_INTERNAL void dt_zones_lock(void);
DT_INTERNAL void dt_zones_unlock(void);

/* run.c. dt_run_start() returns NULL if memory runs out. */
DT_INTERNAL struct dt_run *dt_run_start(struct proto_dt_settings settings, uint64_t seed);
/* Returns false once the run has finished or failed. */
DT_INTERNAL bool dt_run_add_frame(struct dt_run *run, double frame_ms);
DT_INTERNAL uint64_t dt_run_frames_total(const struct dt_run *run);
/* The index of a round's first sample. */
DT_INTERNAL uint32_t dt_round_start(const struct dt_run *run, uint32_t round);
DT_INTERNAL void dt_run_free(struct dt_run *run);

/* report.c. Returns NULL if memory runs out. */
DT_INTERNAL struct dt_report *dt_report_make(const struct dt_run *run);
DT_INTERNAL void dt_report_free(struct dt_report *report);

/* table.c. The caller frees the text. Returns NULL if memory runs out. */
DT_INTERNAL char *dt_table(const struct dt_report *report);

/* session.c: the client and `hiccup dt`, if they are there. The caller holds the timer's lock. */
DT_INTERNAL void dt_session_pause(bool paused);
DT_INTERNAL void dt_remote_allow(bool allowed);
/* Accepts a new request, if there is one, and applies its overrides to `settings`. */
DT_INTERNAL bool dt_remote_take(struct proto_dt_settings *settings);
/* Whether `hiccup dt` still waits for the accepted request. */
DT_INTERNAL bool dt_remote_wanted(void);
DT_INTERNAL void dt_remote_progress(const struct dt_run *run);
DT_INTERNAL void dt_remote_set_state(enum proto_dt_state state);
/* `text` is the table or, if `report` is NULL, the reason for the failure. */
DT_INTERNAL void dt_remote_finish(const struct dt_report *report, const char *text);

#endif
