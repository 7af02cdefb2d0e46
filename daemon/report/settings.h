/* The [report] section of the config. */
#ifndef DAEMON_REPORT_SETTINGS_H
#define DAEMON_REPORT_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct report_config {
    uint64_t interval_ns;
    uint64_t floor_ns;
    double multiplier;
    bool samples;
    bool session_events;
    bool partial;
    bool cut_reports;
    bool causes;
    bool hiccup_events;
    bool stacks;
    bool file_names;
    uint64_t hang_after_ns; /* 0 is off */
};

#endif
