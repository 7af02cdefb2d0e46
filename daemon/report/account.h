/* Where each frame of a session went. Finished windows are added in order. */
#ifndef DAEMON_REPORT_ACCOUNT_H
#define DAEMON_REPORT_ACCOUNT_H

#include "daemon/report/window.h"

struct account {
    uint64_t reports;
    uint64_t reported;
    uint64_t tail;
    uint64_t discarded;
    uint64_t lost;
    uint64_t invalid;
    uint64_t missed;    /* lost since the last `performance_report` */
    uint64_t played_ns; /* in all windows, reported or not */
};

/* The frames counted so far, which are those with the ids from 1 up to this. */
uint64_t account_frames(const struct account *account);

/*
 * Counts the window as reported, as the tail, or if it is a `cut_report` as discarded. Adds
 * `report_index`, `frames_missed` and `session_played_seconds`.
 */
void account_report(struct account *account, const struct window *window, cJSON *properties);
void account_discard(struct account *account, const struct window *window);
/* For a window that there is no room to keep. */
void account_lose(struct account *account, const struct window *window);

/* Adds the `frames_*` properties of `session_end`. `frames_total` is the game's own count. */
void account_describe(const struct account *account, uint64_t frames_total, cJSON *properties);

#endif
