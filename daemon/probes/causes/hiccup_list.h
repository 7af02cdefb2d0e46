/* Hiccups and their causes. Each is kept until its window ends, whose threshold may yet rise. */
#ifndef DAEMON_PROBES_CAUSES_HICCUP_LIST_H
#define DAEMON_PROBES_CAUSES_HICCUP_LIST_H

#include "daemon/report/window.h"

#define TALLY_RECENT 16U

struct hiccup {
    uint64_t frame;
    uint64_t interval_ns;
    uint64_t read_ns;
    enum proto_cause cause;
};

/* All zero is empty. */
struct tally {
    struct hiccup *hiccups; /* in order */
    size_t count;
    size_t capacity;
};

void tally_add(struct tally *tally, struct hiccup hiccup);
void tally_revise(struct tally *tally, uint64_t frame, enum proto_cause cause);

/* The counts add up to the window's own: a hiccup that was never added is unknown. */
void tally_describe(const struct tally *tally, const struct window *window, cJSON *properties);

/* Appends the newest TALLY_RECENT, oldest first. */
void tally_list_recent(const struct tally *tally, uint64_t now_ns, cJSON *array);

/* Drops those up to that frame, unless they are recent. */
void tally_forget(struct tally *tally, uint64_t through_frame);
void tally_free(struct tally *tally);

#endif
