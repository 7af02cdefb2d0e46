/* Where each frame of a session went. Finished windows are booked here in order. */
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
    uint64_t missed; /* lost since the last report */
};

/* Booked frames have the ids from 1 up to this. */
uint64_t account_frames(const struct account *account);

/* Adds the window's own properties from the account, and books it as a report or as the tail. */
void account_report(struct account *account, const struct window *window, cJSON *properties);
void account_discard(struct account *account, const struct window *window);
/* For a window that there is no room to keep. */
void account_lose(struct account *account, const struct window *window);

/* The account of `session_end`, against the game's own count. */
void account_describe(const struct account *account, uint64_t frames_total, cJSON *properties);

#endif
