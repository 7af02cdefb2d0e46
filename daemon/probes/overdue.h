/* What the causes probe tells other probes while a frame is overdue. */
#ifndef DAEMON_PROBES_OVERDUE_H
#define DAEMON_PROBES_OVERDUE_H

#include "daemon/procfs/thread.h"

/*
 * One sample of a frame that has not ended. The first comes half-way between the game's usual
 * interval and the hiccup threshold, so the frame may still turn out to be no hiccup. The next
 * come every 5 ms, and from an age of 40 ms after each further eighth of the age.
 */
struct overdue_sample {
    uint64_t frame; /* the id that the frame will get */
    uint64_t age_ns;
    uint64_t weight_ns; /* the time since the frame's previous sample; 5 ms for the first */
    /*
     * The thread that holds the frame up, in the daemon's PID namespace, or 0 if that is not known.
     * It can change within a frame.
     */
    pid_t tid;
    enum thread_state state;
};

#endif
