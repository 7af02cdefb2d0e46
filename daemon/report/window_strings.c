#include "daemon/report/window_strings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/hash.h"

static unsigned label_of(struct window_string *string, const char *value)
{
    if (!value)
        return STRING_UNKNOWN;
    unsigned label = 0;
    while (label < string->value_count && strcmp(string->values[label], value) != 0)
        label++;
    if (label == string->value_count && label < PARTS_MAX_VALUES)
        string->values[string->value_count++] = xstrdup(value);
    return label;
}

static const char *value_of(const struct window_string *string, const struct string_run *run)
{
    return run->label == STRING_UNKNOWN ? NULL : string->values[run->label];
}

static void start_run(struct window_string *string, uint32_t position, const char *value)
{
    unsigned label = label_of(string, value);
    if (string->run_count && string->runs[string->run_count - 1].label == label)
        return;
    if (string->run_count > STRING_MAX_CHANGES) {
        string->changed_too_often = true;
        return;
    }
    string->runs = array_grow(string->runs, string->run_count, sizeof *string->runs);
    string->runs[string->run_count++] = (struct string_run){position, label};
}

/* The caller starts a run at `position`, so a new string needs one only for earlier frames. */
static struct window_string *find_or_add(struct window_strings *strings, const char *name,
                                         uint32_t position)
{
    for (size_t i = 0; i < strings->count; i++)
        if (!strcmp(strings->items[i].name, name))
            return &strings->items[i];
    strings->items = array_grow(strings->items, strings->count, sizeof *strings->items);
    struct window_string *string = &strings->items[strings->count++];
    *string = (struct window_string){0};
    snprintf(string->name, sizeof string->name, "%s", name);
    if (position)
        start_run(string, 0, strings->unknown_at_first ? NULL : "");
    return string;
}

bool window_strings_set(struct window_strings *strings, const char *name, uint32_t position,
                        const char *value)
{
    struct window_string *string = find_or_add(strings, name, position);
    uint64_t hash = value ? hash_text(value) : 0;
    string->changes += string->run_count && hash != string->last_hash;
    string->last_hash = hash;
    string->changed_too_often |= string->changes > STRING_MAX_CHANGES;
    if (!string->changed_too_often)
        start_run(string, position, value);
    return !string->changed_too_often;
}

unsigned window_string_label(const struct window_string *string, uint32_t position)
{
    size_t low = 0, high = string->run_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (string->runs[middle].position <= position)
            low = middle;
        else
            high = middle;
    }
    return string->runs[low].label;
}

void window_strings_add_last(const struct window_strings *strings, cJSON *keys)
{
    for (size_t i = 0; i < strings->count; i++) {
        const struct window_string *string = &strings->items[i];
        const char *value = value_of(string, &string->runs[string->run_count - 1]);
        if (!string->changed_too_often && value && *value)
            json_add_text(keys, string->name, value);
    }
}

void window_strings_append(struct window_strings *strings, const struct window_strings *later,
                           uint32_t position)
{
    for (size_t i = 0; i < later->count; i++) {
        const struct window_string *from = &later->items[i];
        struct window_string *to = find_or_add(strings, from->name, position);
        for (size_t run = 0; run < from->run_count; run++)
            start_run(to, position + from->runs[run].position, value_of(from, &from->runs[run]));
        to->changes += from->changes;
        to->changed_too_often |= from->changed_too_often || to->changes > STRING_MAX_CHANGES;
    }
}

void window_strings_save(const struct window_strings *strings, cJSON *object)
{
    json_add_bool(object, "unknown_at_first", strings->unknown_at_first);
    cJSON *list = json_add(object, "strings", cJSON_CreateArray());
    for (size_t i = 0; i < strings->count; i++) {
        const struct window_string *string = &strings->items[i];
        cJSON *item = json_add(list, NULL, cJSON_CreateObject());
        json_add_text(item, "name", string->name);
        json_add_bool(item, "changed_too_often", string->changed_too_often);
        cJSON *runs = json_add(item, "runs", cJSON_CreateArray());
        for (size_t run = 0; run < string->run_count; run++) {
            cJSON *saved = json_add(runs, NULL, cJSON_CreateObject());
            json_add_count(saved, "position", string->runs[run].position);
            json_add_text(saved, "value", value_of(string, &string->runs[run]));
        }
    }
}

void window_strings_load(struct window_strings *strings, const cJSON *object)
{
    const cJSON *list = json_get(object, "strings"), *item, *run;
    strings->unknown_at_first = json_get_bool(object, "unknown_at_first");
    cJSON_ArrayForEach (item, list) {
        const cJSON *runs = json_get(item, "runs");
        if (!cJSON_GetArraySize(runs))
            continue;
        struct window_string *string = find_or_add(strings, json_get_text(item, "name", ""), 0);
        cJSON_ArrayForEach (run, runs)
            start_run(string, (uint32_t)json_get_count(run, "position"),
                      json_get_text(run, "value", NULL));
        string->changed_too_often |= json_get_bool(item, "changed_too_often");
    }
}

size_t window_strings_size_bytes(const struct window_strings *strings)
{
    size_t size = 0;
    for (size_t i = 0; i < strings->count; i++) {
        const struct window_string *string = &strings->items[i];
        size += sizeof *string + string->run_count * sizeof *string->runs;
        for (unsigned label = 0; label < string->value_count; label++)
            size += strlen(string->values[label]);
    }
    return size;
}

void window_strings_free(struct window_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++) {
        struct window_string *string = &strings->items[i];
        for (unsigned label = 0; label < string->value_count; label++)
            free(string->values[label]);
        free(string->runs);
    }
    free(strings->items);
    *strings = (struct window_strings){0};
}
