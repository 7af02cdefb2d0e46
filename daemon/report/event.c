#include "daemon/report/event.h"

#include <stdlib.h>

#include "daemon/report/frame_parts.h"
#include "daemon/report/statistics.h"

#define MIN_SAMPLES 128U

static void add_copies(cJSON *to, const cJSON *from)
{
    cJSON *copy = cJSON_Duplicate(from, true);
    json_move_members(to, copy);
    cJSON_Delete(copy);
}

static void add_statistics(struct event *event, cJSON *properties)
{
    /* The statistics sort the times, so split them first, and keep that for another rendering. */
    frame_parts_add(event->window, event->properties);
    window_strings_free(&event->window->strings);
    statistics_add(event->window, properties);
}

static cJSON *build(struct event *event, const struct event_ids *ids)
{
    char timestamp[TIMESTAMP_SIZE];
    timestamp_format(event->unix_ms, timestamp);
    cJSON *root = cJSON_CreateObject();
    json_add_text(root, "type", "track");
    json_add_text(root, "event", EVENT_NAME(event->type));
    json_add_text(root, "messageId", ids->message);
    json_add_text(root, "timestamp", timestamp);
    json_add_text(root, "anonymousId", ids->anonymous);
    json_add_text(root, "userId", *ids->user ? ids->user : NULL);
    add_copies(json_child(root, "context"), event->context);

    cJSON *properties = json_child(root, "properties");
    if (event->window)
        add_statistics(event, properties);
    add_copies(properties, event->properties);
    add_copies(properties, event->detail);
    add_copies(properties, event->keys);
    return root;
}

/* Removes the longest of the properties that `part` supplied. False if none is left. */
static bool remove_longest(cJSON *properties, const cJSON *part)
{
    const char *longest = NULL;
    size_t longest_size = 0;
    for (const cJSON *member = part ? part->child : NULL; member; member = member->next) {
        if (!json_get(properties, member->string))
            continue;
        char *text = json_print(member);
        size_t size = strlen(text);
        free(text);
        if (size >= longest_size) {
            longest = member->string;
            longest_size = size;
        }
    }
    if (longest)
        cJSON_DeleteItemFromObjectCaseSensitive(properties, longest);
    return longest;
}

char *event_render(struct event *event, const struct event_ids *ids)
{
    cJSON *root = build(event, ids), *properties = json_get(root, "properties");
    unsigned samples = event->window && event->samples ? STATISTICS_MAX_SAMPLES : 0;
    if (samples)
        statistics_set_samples(event->window, samples, properties);

    char *text = json_print(root);
    while (strlen(text) > EVENT_MAX_BYTES) {
        if (samples) {
            samples = samples > MIN_SAMPLES ? samples / 2 : 0;
            statistics_set_samples(event->window, samples, properties);
        } else if (!remove_longest(properties, event->detail) &&
                   !remove_longest(properties, event->keys)) {
            if (!json_get(properties, FIELD(frame_parts)))
                break;
            cJSON_DeleteItemFromObjectCaseSensitive(properties, FIELD(frame_parts));
        }
        free(text);
        text = json_print(root);
    }
    cJSON_Delete(root);
    return text;
}

char *event_render_hiccup(const struct event *event, unsigned index, const struct event_ids *ids)
{
    static const char *const shared[] = {FIELD(session_id), FIELD(source), FIELD(session_launch_id),
                                         FIELD(sample_rate)};
    const struct event_hiccup *hiccup = &event->hiccups[index];
    struct event own = {
        .type = EVENT_HICCUP,
        .unix_ms = event->unix_ms,
        .properties = cJSON_CreateObject(),
        .detail = hiccup->detail,
        .keys = hiccup->strings,
        .context = event->context,
    };
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        const cJSON *value = json_get(event->properties, shared[i]);
        if (value)
            json_add(own.properties, shared[i], cJSON_Duplicate(value, false));
    }
    add_copies(own.properties, hiccup->properties);
    char *text = event_render(&own, ids);
    cJSON_Delete(own.properties);
    return text;
}

void event_free(struct event *event)
{
    for (unsigned i = 0; i < event->hiccup_count; i++) {
        cJSON_Delete(event->hiccups[i].properties);
        cJSON_Delete(event->hiccups[i].detail);
        cJSON_Delete(event->hiccups[i].strings);
    }
    window_free(event->window);
    cJSON_Delete(event->properties);
    cJSON_Delete(event->detail);
    cJSON_Delete(event->keys);
    cJSON_Delete(event->context);
    *event = (struct event){0};
}
