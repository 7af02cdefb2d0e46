#include "daemon/session/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MEMBER(name, member, is_text)                                                              \
    {                                                                                              \
        name, offsetof(struct checkpoint, member), sizeof((struct checkpoint *)0)->member, is_text \
    }

/* Members that are not text are unsigned, of 4 or 8 bytes. */
static const struct field {
    const char *name;
    size_t offset;
    size_t size;
    bool is_text;
} fields[] = {
    MEMBER("session_id", session_id, true),
    MEMBER("app", app, true),
    MEMBER("app_version", app_version, true),
    MEMBER("source", source, false),
    MEMBER("launch_id", launch_id, true),
    MEMBER("pid", pid, false),
    MEMBER("start_ticks", start_ticks, false),
    MEMBER("boot_id", boot_id, true),
    MEMBER("reports", account.reports, false),
    MEMBER("reported", account.reported, false),
    MEMBER("discarded", account.discarded, false),
    MEMBER("lost", account.lost, false),
    MEMBER("invalid", account.invalid, false),
    MEMBER("missed", account.missed, false),
    MEMBER("played_ns", account.played_ns, false),
    MEMBER("cuts", cuts, false),
    MEMBER("user_id", user_id, true),
    MEMBER("anonymous_id", anonymous_id, true),
    MEMBER("consent", consent.answer, false),
    MEMBER("denials", consent.denials, false),
    MEMBER("denied_through", consent.denied_through, false),
    MEMBER("frozen_frame", hang.frame, false),
    MEMBER("frozen_since_ns", hang.since_ns, false),
    MEMBER("frozen_seen_ns", hang.seen_ns, false),
};

struct event checkpoint_new_event(const struct checkpoint *checkpoint,
                                  const struct machine *machine, enum event_type type,
                                  int64_t unix_ms)
{
    struct event event = {
        .type = type,
        .unix_ms = unix_ms,
        .properties = cJSON_CreateObject(),
        .context = cJSON_CreateObject(),
    };
    json_add_text(event.properties, FIELD(session_id), checkpoint->session_id);
    json_add_text(event.properties, FIELD(source), source_name(checkpoint->source));
    if (checkpoint->launch_id[0])
        json_add_text(event.properties, FIELD(session_launch_id), checkpoint->launch_id);

    cJSON *app = json_child(event.context, "app"), *os = json_child(event.context, "os");
    cJSON *library = json_child(event.context, "library");
    json_add_text(app, "name", checkpoint->app);
    json_add_text(app, "version", checkpoint->app_version);
    json_add_text(os, "name", "Linux");
    json_add_text(os, "version", machine->kernel.release);
    json_add_text(library, "name", "hiccup");
    json_add_text(library, "version", HICCUP_BUILD_VERSION);
    if (checkpoint->source != PROTO_SOURCE_REPLAY)
        machine_describe_device(&machine->device, event.context);
    /* Without `ip`, a receiver records the address that the request came from. */
    json_add_text(event.context, "ip", "0.0.0.0");
    return event;
}

void checkpoint_describe_end(const struct checkpoint *checkpoint, const char *reason,
                             uint64_t frames_total, cJSON *properties)
{
    const struct reported_hang *hang = &checkpoint->hang;
    json_add_text(properties, FIELD(end_reason), reason);
    account_describe(&checkpoint->account, frames_total, properties);
    if (hang->since_ns)
        json_add_float(properties, FIELD(hung_for), (double)(hang->seen_ns - hang->since_ns) / 1e9);
}

char *checkpoint_print(const struct checkpoint *checkpoint)
{
    cJSON *root = cJSON_CreateObject();
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *value = (const char *)checkpoint + field->offset;
        if (field->is_text)
            json_add_text(root, field->name, value);
        else if (field->size == sizeof(uint32_t))
            json_add_count(root, field->name, *(const uint32_t *)value);
        else
            json_add_count(root, field->name, *(const uint64_t *)value);
    }
    json_add_bool(root, "announced", checkpoint->announced);
    json_add_float(root, "sample_rate", checkpoint->sample_rate);

    /* As text, because a counter can pass the 53 bits that a parsed number holds. */
    struct buffer totals = {0};
    for (uint32_t i = 0; i < checkpoint->totals.count; i++)
        buffer_printf(&totals, "%s%" PRIu64, i ? " " : "", checkpoint->totals.bytes[i]);
    json_add_text(root, "totals", buffer_text(&totals));
    buffer_free(&totals);

    char *text = json_print(root);
    cJSON_Delete(root);
    return text;
}

bool checkpoint_parse(struct checkpoint *checkpoint, uid_t uid, const char *json)
{
    cJSON *root = json_parse(json, strlen(json));
    *checkpoint = (struct checkpoint){
        .uid = uid,
        .announced = json_get_bool(root, "announced"),
        .sample_rate = json_get_number(root, "sample_rate", 1),
    };
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *value = (char *)checkpoint + field->offset;
        if (field->is_text)
            snprintf(value, field->size, "%s", json_get_text(root, field->name, ""));
        else if (field->size == sizeof(uint32_t))
            *(uint32_t *)value = (uint32_t)json_get_count(root, field->name);
        else
            *(uint64_t *)value = json_get_count(root, field->name);
    }

    struct key_totals *totals = &checkpoint->totals;
    const char *rest = json_get_text(root, "totals", "");
    for (char *end; *rest && totals->count < PROTO_KEYS; rest = end)
        totals->bytes[totals->count++] = strtoull(rest, &end, 10);
    cJSON_Delete(root);
    return checkpoint->session_id[0] && checkpoint->app[0] && checkpoint->source < PROTO_SOURCES;
}
