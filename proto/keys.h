/* Which names a game may give its own keys. The client checks, and the daemon checks again. */
#ifndef PROTO_KEYS_H
#define PROTO_KEYS_H

#include "proto/session.h"

enum proto_key_fault {
    PROTO_KEY_OK,
    PROTO_KEY_MALFORMED,
    PROTO_KEY_RESERVED,
    PROTO_KEY_TOO_MANY,
    PROTO_KEY_OTHER_TYPE,
    PROTO_KEY_FAULTS,
};

static inline enum proto_key_fault proto_key_check(const char *name, enum proto_key_type type)
{
    /* Every computed field that is added from now on goes under one of these prefixes. */
    static const char prefixes[][9] = {"hiccup", "gpu_",     "present_", "frame",
                                       "fps",    "session_", "system_",  "worst_"};
    static const char computed[][17] = {
        "bottleneck",   "cause",          "cpu_time_source", "duration",       "end_reason",
        "hung_for",     "max_frame_time", "mean_frame_time", "min_frame_time", "peak_used_memory",
        "report_index", "sample_rate",    "samples",         "samples_amount", "source",
        "total_time",   "window_end",
    };

    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (name[0] < 'a' || name[0] > 'z' || name[length] || length >= PROTO_KEY_SIZE)
        return PROTO_KEY_MALFORMED;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return PROTO_KEY_RESERVED;
    for (size_t i = 0; i < sizeof computed / sizeof *computed; i++)
        if (!strcmp(name, computed[i]))
            return PROTO_KEY_RESERVED;
    /* The daemon sends this key as a float if the game does not, and a column has one type. */
    if (!strcmp(name, "total_used_memory") && type != PROTO_KEY_BYTES && type != PROTO_KEY_NUMBER)
        return PROTO_KEY_OTHER_TYPE;
    return PROTO_KEY_OK;
}

#endif
