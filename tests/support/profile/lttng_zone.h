/* A zone as a pair of LTTng-UST tracepoints. LTTng includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER zone
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/support/profile/lttng_zone.h"

#if !defined(TESTS_SUPPORT_PROFILE_LTTNG_ZONE_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TESTS_SUPPORT_PROFILE_LTTNG_ZONE_H
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(zone, begin, LTTNG_UST_TP_ARGS(uint16_t, name),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint16_t, name, name)))
LTTNG_UST_TRACEPOINT_EVENT(zone, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
#endif

#include <lttng/tracepoint-event.h>
