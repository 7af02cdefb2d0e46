/* Who is in the sample, and what fits under the daily cap. Pure functions. */
#ifndef DAEMON_STORE_POLICY_H
#define DAEMON_STORE_POLICY_H

#include "common/base/base.h"

/* The same in every release and on every machine. A lower rate selects a subset. */
bool policy_in_sample(const char *anonymous_id, double rate);

/* Whether one more event may follow that many on one day. A cap of 0 is none. */
bool policy_under_cap(uint64_t events_today, uint64_t cap, bool urgent);

/* The same for the share of the cap that minor events may take. */
bool policy_under_minor_cap(uint64_t minor_events_today, uint64_t cap);

#endif
