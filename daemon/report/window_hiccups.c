#include "daemon/report/window_hiccups.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

static size_t size_bytes(const cJSON *object)
{
    size_t size = object ? sizeof *object : 0;
    for (const cJSON *member = object ? object->child : NULL; member; member = member->next)
        size += sizeof *member + strlen(member->string) +
                (member->valuestring ? strlen(member->valuestring) : 0);
    return size;
}

static void free_details(struct window_hiccup *hiccup)
{
    cJSON_Delete(hiccup->properties);
    cJSON_Delete(hiccup->strings);
    hiccup->properties = hiccup->strings = NULL;
}

void window_hiccups_add(struct window_hiccups *hiccups, struct window_hiccup hiccup)
{
    if (!window_hiccups_have_room(hiccups))
        free_details(&hiccup);
    hiccups->detail_bytes += size_bytes(hiccup.properties) + size_bytes(hiccup.strings);
    hiccups->items = array_grow(hiccups->items, hiccups->count, sizeof *hiccups->items);
    hiccups->items[hiccups->count++] = hiccup;
}

struct window_hiccup *window_hiccups_find(const struct window_hiccups *hiccups, uint64_t frame)
{
    for (size_t i = hiccups->count; i-- && hiccups->items[i].frame >= frame;)
        if (hiccups->items[i].frame == frame)
            return &hiccups->items[i];
    return NULL;
}

void window_hiccups_describe(struct window_hiccups *hiccups, struct window_hiccup *hiccup,
                             cJSON *properties)
{
    hiccup->has_stack |= json_get(properties, FIELD(hiccup_stack)) != NULL;
    if (hiccup->properties) {
        hiccups->detail_bytes += size_bytes(properties);
        json_move_members(hiccup->properties, properties);
    }
    cJSON_Delete(properties);
}

bool window_hiccups_are_complete(const struct window_hiccups *hiccups)
{
    for (size_t i = hiccups->count; i--;)
        if (hiccups->items[i].incomplete)
            return false;
    return true;
}

void window_hiccups_append(struct window_hiccups *hiccups, struct window_hiccups *later,
                           uint32_t position)
{
    for (size_t i = 0; i < later->count; i++) {
        later->items[i].position += position;
        window_hiccups_add(hiccups, later->items[i]);
    }
    later->count = 0;
}

void window_hiccups_save(const struct window_hiccups *hiccups, cJSON *object)
{
    cJSON *list = json_add(object, "hiccups", cJSON_CreateArray());
    for (size_t i = 0; i < hiccups->count; i++) {
        const struct window_hiccup *hiccup = &hiccups->items[i];
        cJSON *item = json_add(list, NULL, cJSON_CreateObject());
        json_add_count(item, "position", hiccup->position);
        json_add_count(item, "cause", hiccup->cause);
        json_add_bool(item, "has_stack", hiccup->has_stack);
        if (!hiccup->properties)
            continue;
        json_add(item, "properties", cJSON_Duplicate(hiccup->properties, true));
        json_add(item, "strings", cJSON_Duplicate(hiccup->strings, true));
    }
}

void window_hiccups_load(struct window_hiccups *hiccups, const cJSON *object)
{
    const cJSON *list = json_get(object, "hiccups"), *item;
    cJSON_ArrayForEach (item, list) {
        const cJSON *properties = json_get(item, "properties"),
                    *strings = json_get(item, "strings");
        bool has_details = cJSON_IsObject(properties) && cJSON_IsObject(strings);
        uint64_t cause = json_get_count(item, "cause");
        struct window_hiccup hiccup = {
            .position = (uint32_t)json_get_count(item, "position"),
            .cause = cause < PROTO_CAUSES ? (enum proto_cause)cause : PROTO_CAUSE_UNKNOWN,
            .has_stack = json_get_bool(item, "has_stack"),
            .properties = has_details ? cJSON_Duplicate(properties, true) : NULL,
            .strings = has_details ? cJSON_Duplicate(strings, true) : NULL,
        };
        window_hiccups_add(hiccups, hiccup);
    }
}

void window_hiccups_free(struct window_hiccups *hiccups)
{
    for (size_t i = 0; i < hiccups->count; i++)
        free_details(&hiccups->items[i]);
    free(hiccups->items);
    *hiccups = (struct window_hiccups){0};
}
