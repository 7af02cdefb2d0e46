/* Hiccups and their causes, for `hiccup top`: those of the open window, and the most recent. */
#ifndef DAEMON_PROBES_CAUSES_HICCUP_LIST_H
#define DAEMON_PROBES_CAUSES_HICCUP_LIST_H

#include "daemon/report/window.h"

#define HICCUP_LIST_RECENT 16U

struct hiccup {
    uint64_t frame;
    uint64_t interval_ns;
    uint64_t read_ns;
    enum proto_cause cause;
};

/* All zero is empty. */
struct hiccup_list {
    struct hiccup *hiccups; /* in order */
    size_t count;
    size_t capacity;
};

void hiccup_list_add(struct hiccup_list *list, struct hiccup hiccup);
void hiccup_list_revise(struct hiccup_list *list, uint64_t frame, enum proto_cause cause);

/* The counts add up to the window's own: a hiccup that was never added is unknown. */
void hiccup_list_describe(const struct hiccup_list *list, const struct window *window,
                          cJSON *properties);

/* Appends the newest HICCUP_LIST_RECENT, oldest first. */
void hiccup_list_add_recent(const struct hiccup_list *list, uint64_t now_ns, cJSON *array);

/* Drops those up to that frame, unless they are recent. */
void hiccup_list_forget(struct hiccup_list *list, uint64_t through_frame);
void hiccup_list_free(struct hiccup_list *list);

#endif
