/* What the server uses of its machine. */
#ifndef SERVER_METRICS_PROCESS_H
#define SERVER_METRICS_PROCESS_H

#include "server/base/counters.h"
#include "server/base/settings.h"

/* Sets the gauges that never change, and those that should be 0 before their first change. */
void process_mark_start(struct counters *counters);

/* Sets the CPU time, memory, descriptors and free disk space as they are now. */
void process_measure(struct counters *counters, const struct settings *settings);

#endif
