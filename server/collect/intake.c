#include "server/collect/intake.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/events/row.h"
#include "server/collect/properties.h"
#include "server/collect/timestamp.h"

#define MAX_DEPTH 32
#define MAX_TEXT_BYTES 1024
/* Less than this may be the time that the request took. Leaving it keeps a session's order. */
#define MIN_CLOCK_ERROR_MS 60000
/* 2020-01-01, which is before any of hiccup's events. */
#define EARLIEST_MS INT64_C(1577836800000)

/* All of `context` that is kept. Other senders add an address, a location and more. */
static const char *const context_members[][2] = {
    {"app", "name"},     {"app", "version"},  {"os", "name"},
    {"os", "version"},   {"library", "name"}, {"library", "version"},
    {"gpu", "name"},     {"gpu", "driver"},   {"device", "manufacturer"},
    {"device", "model"},
};

/* A studio may send a `session_start` of its own with the same key. */
static bool is_hiccups(const cJSON *call)
{
    const cJSON *properties = json_get(call, "properties");
    const cJSON *library = json_get(json_get(call, "context"), "library");
    return !strcmp(json_get_text(call, "type", "track"), "track") &&
           event_type_of(json_get_text(call, "event", NULL)) != EVENT_TYPES &&
           (json_has_text(library, "name", "hiccup") ||
            (json_get(properties, FIELD(session_id)) && json_get(properties, FIELD(source))));
}

/* Returns NULL, or why the event has no time. */
static const char *find_time(const struct intake *intake, const cJSON *call, int64_t *time_ms)
{
    const char *made =
        json_get_text(call, "timestamp", json_get_text(call, "originalTimestamp", NULL));
    const char *sent = json_get_text(call, "sentAt", intake->sent_at);
    int64_t sent_ms;
    *time_ms = intake->received_ms;
    if (made && !timestamp_parse(made, time_ms))
        return "timestamp is not a time such as 2026-01-31T12:00:00.000Z";
    if (made && !intake->imported && timestamp_parse(sent, &sent_ms) &&
        llabs(intake->received_ms - sent_ms) >= MIN_CLOCK_ERROR_MS)
        *time_ms += intake->received_ms - sent_ms;

    /* The player's clock was set between the making and the sending. */
    if (*time_ms < EARLIEST_MS || *time_ms > intake->received_ms + MIN_CLOCK_ERROR_MS)
        *time_ms = intake->received_ms;
    /* The messageIds of that day are gone, so it might be a copy. */
    int64_t kept_days = (int64_t)intake->settings->keep_figures_days;
    if (kept_days && *time_ms / MS_PER_DAY < intake->received_ms / MS_PER_DAY - kept_days)
        return "it is older than the server's keep_figures_days";
    return NULL;
}

/* Copies the member unless it is absent or null. False if it is anything but a short string. */
static bool copy_text(cJSON *to, const cJSON *from, const char *name)
{
    const cJSON *item = json_get(from, name);
    if (cJSON_IsString(item) && strlen(item->valuestring) <= MAX_TEXT_BYTES)
        return json_add(to, name, cJSON_CreateString(item->valuestring));
    return !item || cJSON_IsNull(item);
}

static const char *copy_context(const char *app, const cJSON *from, cJSON *to)
{
    cJSON *game = json_child(to, "app");
    json_add_text(game, "name", app);
    for (size_t i = 0; i < COUNT_OF(context_members); i++) {
        const char *group = context_members[i][0], *name = context_members[i][1];
        const cJSON *item = json_get(json_get(from, group), name);
        if (item && !cJSON_IsNull(item) &&
            !copy_text(json_child(to, group), json_get(from, group), name))
            return "a member of context is not a short string";
    }
    json_add_text(to, "ip", "0.0.0.0");
    return json_has_text(game, "name", app) ? NULL : "context.app.name is not the key's game";
}

/* Builds the event as hiccupd stores it, taking the call's properties. Returns NULL, or why not. */
static const char *rebuild(const struct intake *intake, cJSON *call, int64_t time_ms, cJSON *event)
{
    char timestamp[TIMESTAMP_SIZE];
    timestamp_format(time_ms, timestamp);
    json_add_text(event, "type", "track");
    copy_text(event, call, "event");
    if (!copy_text(event, call, "messageId") || !*json_get_text(event, "messageId", ""))
        return "it has no messageId";
    json_add_text(event, "timestamp", timestamp);
    if (!copy_text(event, call, "anonymousId") || !copy_text(event, call, "userId"))
        return "anonymousId or userId is not a short string";
    if (!cJSON_IsObject(json_get(call, "properties")))
        return "it has no properties";
    const char *why =
        copy_context(intake->batch.app, json_get(call, "context"), json_child(event, "context"));
    json_add(event, "properties", cJSON_DetachItemFromObjectCaseSensitive(call, "properties"));
    return why;
}

static bool is_ascii(const char *text)
{
    uint64_t bits = 0, word;
    size_t size = strlen(text), at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        bits |= word;
    }
    for (; at < size; at++)
        bits |= (unsigned char)text[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

static bool is_utf8(const char *text)
{
    if (is_ascii(text))
        return true;
    char *valid = text_valid(text);
    bool same = !strcmp(text, valid);
    free(valid);
    return same;
}

/* Takes over the event and its text. */
static void add_event(struct intake *intake, cJSON *event, char *text, int64_t time_ms)
{
    cJSON *row = row_of(event);
    struct batch *batch = &intake->batch;
    batch->events = array_grow(batch->events, batch->event_count, sizeof *batch->events);
    batch->events[batch->event_count++] = (struct event){
        .type = event_type_of(json_get_text(row, "event", NULL)),
        .time_ms = time_ms,
        .row = row,
        .text = text,
        .message_id = json_get_text(row, "id", ""),
        .session_id = json_get_text(row, FIELD(session_id), ""),
        .anonymous_id = json_get_text(row, "anonymous_id", ""),
        .user_id = json_get_text(row, "user_id", ""),
    };
}

static const char *add_call(struct intake *intake, cJSON *call, char scratch[REFUSAL_SIZE])
{
    if (!cJSON_IsObject(call))
        return "it is not a valid JSON object";
    if (!is_hiccups(call)) {
        intake->ignored++;
        return NULL;
    }
    struct plausible plausible = {INFINITY, 0};
    if (!intake->imported)
        plausible = (struct plausible){(double)intake->settings->max_hiccup_time_ns / 1e6,
                                       intake->settings->min_sample_rate};
    int64_t time_ms;
    cJSON *event = cJSON_CreateObject();
    const char *why = find_time(intake, call, &time_ms);
    if (!why)
        why = rebuild(intake, call, time_ms, event);
    if (!why && !properties_check(json_get(event, "properties"), &plausible, scratch))
        why = scratch;
    char *text = why ? NULL : json_print(event);
    if (!why && !is_utf8(text))
        why = "it is not UTF-8";
    if (why) {
        free(text);
        cJSON_Delete(event);
    } else {
        add_event(intake, event, text, time_ms);
    }
    return why;
}

static const char *add_refusal(struct intake *intake, const char *why)
{
    struct batch *batch = &intake->batch;
    size_t i = 0;
    while (i < batch->refusal_count && strcmp(batch->refusals[i].reason, why) != 0)
        i++;
    if (i == batch->refusal_count) {
        batch->refusals =
            array_grow(batch->refusals, batch->refusal_count++, sizeof *batch->refusals);
        batch->refusals[i] = (struct refusal){.last_ms = intake->received_ms};
        snprintf(batch->refusals[i].reason, REFUSAL_SIZE, "%s", why);
    }
    batch->refusals[i].count++;
    intake->invalid++;
    return batch->refusals[i].reason;
}

const char *intake_add(struct intake *intake, struct span call)
{
    if (call.size > MAX_EVENT_BYTES)
        return add_refusal(intake, "it is larger than 32 KiB");
    if (call.depth > MAX_DEPTH)
        return add_refusal(intake, "it is nested too deeply");
    char scratch[REFUSAL_SIZE];
    cJSON *json = json_parse_verbatim(call.text, call.size);
    const char *why = add_call(intake, json, scratch);
    cJSON_Delete(json);
    return why ? add_refusal(intake, why) : NULL;
}

void intake_clear(struct intake *intake)
{
    struct batch *batch = &intake->batch;
    for (size_t i = 0; i < batch->event_count; i++) {
        cJSON_Delete(batch->events[i].row);
        free(batch->events[i].text);
    }
    free(batch->events);
    free(batch->refusals);
    *batch = (struct batch){.app = batch->app};
}
