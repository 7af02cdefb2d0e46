#include "common/events/fields.h"

#include <stdio.h>
#include <string.h>

const struct event_type_info event_types[EVENT_TYPES] = {
    [EVENT_PERFORMANCE_REPORT] = {"performance_report", false},
    [EVENT_SESSION_START] = {"session_start", .is_session_event = true},
    [EVENT_SESSION_END] = {"session_end", .is_session_event = true},
    [EVENT_HANG] = {"hang", false},
    [EVENT_CUT_REPORT] = {"cut_report", false},
    [EVENT_HICCUP] = {"hiccup", false},
};

#define FAMILY_ROW(name, type) {#name, FIELD_##type, true},
#define OTHER_ROW(name, type) {#name, FIELD_##type, false},
const struct event_field event_fields[EVENT_FIELDS] = {FAMILY_FIELDS(FAMILY_ROW)
                                                           OTHER_FIELDS(OTHER_ROW)};

enum event_type event_type_of(const char *name)
{
    enum event_type type = 0;
    while (type < EVENT_TYPES && (!name || strcmp(name, EVENT_NAME(type)) != 0))
        type++;
    return type;
}

struct field_name family_field(enum family family, const char *field)
{
    static const char *const prefixes[FAMILIES] = {"", "gpu_", "present_"};
    /* The tools ask for dozens of these for each event, and snprintf() is slow. */
    struct field_name name = {""};
    char *rest = stpcpy(name.text, prefixes[family]);
    memcpy(rest, field, strnlen(field, sizeof name.text - 1 - (size_t)(rest - name.text)));
    return name;
}

const char *times_name(bool displayed)
{
    return displayed ? "displayed" : "presented";
}

const char *source_name(enum proto_source source)
{
    static const char *const names[PROTO_SOURCES] = {"client", "layer", "replay"};
    return names[source];
}

const char *cause_field(enum proto_cause cause)
{
    static const char *const fields[PROTO_CAUSES] = {
        [PROTO_CAUSE_UNKNOWN] = FIELD(hiccups_cause_unknown),
        [PROTO_CAUSE_CPU] = FIELD(hiccups_cause_cpu),
        [PROTO_CAUSE_SCHEDULER] = FIELD(hiccups_cause_scheduler),
        [PROTO_CAUSE_IO] = FIELD(hiccups_cause_io),
        [PROTO_CAUSE_BLOCKED] = FIELD(hiccups_cause_blocked),
        [PROTO_CAUSE_GPU] = FIELD(hiccups_cause_gpu),
        [PROTO_CAUSE_SHADER] = FIELD(hiccups_cause_shader),
    };
    return fields[cause];
}

struct field_name cause_time_field(enum proto_cause cause)
{
    struct field_name name;
    snprintf(name.text, sizeof name.text, "present_hiccups_time_%s", cause_name(cause));
    return name;
}

const char *cause_name(enum proto_cause cause)
{
    return cause_field(cause) + strlen("hiccups_cause_");
}
