#include "common/events/row.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The columns that come from the event's envelope instead of its properties. */
static const struct {
    const char *column;
    const char *member;
} envelope[] = {
    {"id", "messageId"},
    {"event", "event"},
    {"event_text", "event"},
    {"timestamp", "timestamp"},
    {"original_timestamp", "timestamp"},
    {"anonymous_id", "anonymousId"},
    {"user_id", "userId"},
    {"received_at", NULL},
    {"other_names", NULL},
    {"other_values", NULL},
};

char *row_column_name(const char *name)
{
    char *column = xcalloc(2 * strlen(name) + 1, 1), *end = column;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (isupper(*at) && end > column && islower(at[-1]))
            *end++ = '_';
        *end++ = (char)(isalnum(*at) ? tolower(*at) : '_');
    }
    return column;
}

static void flatten(cJSON *row, const char *column, const cJSON *item)
{
    if (cJSON_IsObject(item)) {
        for (const cJSON *child = item->child; child; child = child->next) {
            char *name = row_column_name(child->string);
            char *path = xprintf("%s_%s", column, name);
            flatten(row, path, child);
            free(path);
            free(name);
        }
    } else if (cJSON_IsArray(item) || cJSON_IsBool(item)) {
        char *text = json_print(item);
        cJSON_AddItemToObject(
            row, column, cJSON_IsBool(item) ? cJSON_CreateRaw(text) : cJSON_CreateString(text));
        free(text);
    } else if (item && !cJSON_IsNull(item)) {
        cJSON_AddItemToObject(row, column, cJSON_Duplicate(item, false));
    }
}

static bool is_envelope_column(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        if (!strcmp(name, envelope[i].column))
            return true;
    return !strncmp(name, "context_", strlen("context_"));
}

char *row_property_column(const char *name)
{
    char *column = row_column_name(name);
    if (!is_envelope_column(column))
        return column;
    char *escaped = xprintf("_%s", column);
    free(column);
    return escaped;
}

cJSON *row_of(const cJSON *event)
{
    cJSON *row = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        if (envelope[i].member)
            flatten(row, envelope[i].column, json_get(event, envelope[i].member));
    flatten(row, "context", json_get(event, "context"));

    for (const cJSON *item = json_get(event, "properties")->child; item; item = item->next) {
        char *column = row_property_column(item->string);
        flatten(row, column, item);
        free(column);
    }
    return row;
}

static const char *validate(const cJSON *event)
{
    if (!event)
        return "it is not valid JSON";
    if (!json_get_text(event, "event", NULL) || !cJSON_IsObject(json_get(event, "properties")))
        return "it has no \"event\" and \"properties\"";
    if (!json_get_text(event, "messageId", NULL))
        return "it has no \"messageId\"";
    if (row_time_s(json_get_text(event, "timestamp", "")) < 0)
        return "it has no \"timestamp\" such as 2026-01-31T12:00:00.000Z";
    return NULL;
}

cJSON *row_parse(const char *text, size_t size, const char **why)
{
    cJSON *event = json_parse_verbatim(text, size);
    *why = validate(event);
    cJSON *row = *why ? NULL : row_of(event);
    cJSON_Delete(event);
    return row;
}

bool row_is_number(const cJSON *value)
{
    return cJSON_IsRaw(value) && !isalpha((unsigned char)value->valuestring[0]);
}

const char *row_label(const cJSON *value, char scratch[ROW_LABEL_SIZE])
{
    if (!value)
        return "";
    if (!row_is_number(value) || !strpbrk(value->valuestring, ".eE"))
        return value->valuestring;
    snprintf(scratch, ROW_LABEL_SIZE, "%.15g", strtod(value->valuestring, NULL));
    return scratch;
}

int64_t row_time_s(const char *timestamp)
{
    struct tm utc = {0};
    const char *rest = strptime(timestamp, "%Y-%m-%d", &utc);
    if (!rest || !strptime(rest + (*rest == 'T'), " %H:%M:%S", &utc) || utc.tm_year < 70)
        return -1;
    return timegm(&utc);
}
