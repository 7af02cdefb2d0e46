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

/* Takes over `item`, which has no parent and is named as its column. */
static void flatten(cJSON *row, cJSON *item);

/* The same, but first gives the item that name, which it takes over too. */
static void flatten_as(cJSON *row, char *column, cJSON *item)
{
    free(item->string);
    item->string = column;
    flatten(row, item);
}

static void flatten(cJSON *row, cJSON *item)
{
    if (cJSON_IsObject(item)) {
        while (item->child) {
            char *name = row_column_name(item->child->string);
            flatten_as(row, xprintf("%s_%s", item->string, name),
                       cJSON_DetachItemViaPointer(item, item->child));
            free(name);
        }
    } else if (cJSON_IsArray(item) || cJSON_IsBool(item)) {
        char *text = json_print(item);
        cJSON_AddItemToObject(row, item->string,
                              cJSON_IsBool(item) ? cJSON_CreateRaw(text)
                                                 : cJSON_CreateString(text));
        free(text);
    } else if (!cJSON_IsNull(item)) {
        cJSON_AddItemToArray(row, item);
        return;
    }
    cJSON_Delete(item);
}

static bool is_envelope_column(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        if (*name == *envelope[i].column && !strcmp(name, envelope[i].column))
            return true;
    return *name == 'c' && !strncmp(name, "context_", strlen("context_"));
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

/* Nearly all are, and this spares them a copy. */
static bool is_named_as_column(const char *property)
{
    const char *at = property;
    while ((*at >= 'a' && *at <= 'z') || (*at >= '0' && *at <= '9') || *at == '_')
        at++;
    return !*at && !is_envelope_column(property);
}

cJSON *row_of(cJSON *event)
{
    cJSON *row = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(envelope); i++) {
        const cJSON *member = json_get(event, envelope[i].member);
        if (member)
            flatten_as(row, xstrdup(envelope[i].column), cJSON_Duplicate(member, true));
    }
    cJSON *context = cJSON_DetachItemViaPointer(event, json_get(event, "context"));
    if (context)
        flatten(row, context);

    for (cJSON *properties = json_get(event, "properties"); properties->child;) {
        cJSON *item = cJSON_DetachItemViaPointer(properties, properties->child);
        if (is_named_as_column(item->string))
            flatten(row, item);
        else
            flatten_as(row, row_property_column(item->string), item);
    }
    cJSON_Delete(event);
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
    if (!*why)
        return row_of(event);
    cJSON_Delete(event);
    return NULL;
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
