#include "common/events/parts.h"

#include <stdlib.h>
#include <string.h>

#include "common/events/fields.h"
#include "common/events/row.h"

static bool is_of_key(const cJSON *item, const char *key)
{
    const char *name = json_get_text(item, "key", "");
    char *column = row_property_column(name);
    bool equal = !strcmp(name, key) || !strcmp(column, key);
    free(column);
    return equal;
}

static void restore_zero(cJSON *item, const cJSON *event, const char *name)
{
    if (json_get(event, name) && !json_get(item, name))
        json_add_count(item, name, 0);
}

/* `frame_parts` leaves out each count and time of hiccups that is 0. */
static void restore_zeros(cJSON *item, const cJSON *event)
{
    static const char *const names[] = {FIELD(hiccups_in_thousand_frames), FIELD(hiccups_time),
                                        FIELD(hiccups_excess_time)};
    for (enum family family = 0; family < FAMILIES; family++) {
        struct field_name frames = family_field(family, FIELD(samples_amount));
        restore_zero(item, event, frames.text);
        for (size_t i = 0; json_get_count(item, frames.text) && i < COUNT_OF(names); i++)
            restore_zero(item, event, family_field(family, names[i]).text);
    }
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        restore_zero(item, event, cause_field(cause));
}

/* Returns false if the list cannot say which frames had which value. */
static bool read_list(struct parts *parts, const cJSON *event, const char *key)
{
    if (!cJSON_IsArray(parts->parsed))
        return false;
    for (cJSON *item = parts->parsed->child; item; item = item->next) {
        if (!is_of_key(item, key))
            continue;
        if (parts->count == COUNT_OF(parts->items) || !json_get(item, FIELD(total_time)))
            return false;
        restore_zeros(item, event);
        const char *value = json_get_text(item, "value", NULL);
        parts->items[parts->count++] = (struct part){
            .value = value && *value ? json_get(item, "value") : NULL,
            .unknown = !value,
            .fields = item,
        };
    }
    return true;
}

void parts_split(struct parts *parts, const cJSON *event, const char *key)
{
    *parts = (struct parts){0};
    const cJSON *value = key ? json_get(event, key) : NULL;
    const char *list = json_get_text(event, FIELD(frame_parts), NULL);
    bool known = true;
    if (key && list && (!value || cJSON_IsString(value))) {
        parts->parsed = json_parse_verbatim(list, strlen(list));
        known = read_list(parts, event, key);
    }
    if (known && parts->count)
        return;
    parts->count = 1;
    parts->items[0] = (struct part){known ? value : NULL, !known, event};
}

void parts_free(struct parts *parts)
{
    cJSON_Delete(parts->parsed);
    *parts = (struct parts){0};
}
