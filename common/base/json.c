#include "common/base/json.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

static void *allocate(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

__attribute__((constructor)) static void never_return_null(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *item)
{
    if (key) {
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, json_get(parent, key)));
        cJSON_AddItemToObject(parent, key, item);
    } else {
        cJSON_AddItemToArray(parent, item);
    }
    return item;
}

#define NUMBER_SIZE 40

/*
 * Writes `units` with a point before its last `decimals` digits, and returns where the text starts.
 * A long answer has thousands of numbers, and snprintf() takes several times as long for each.
 */
static char *write_number(char text[NUMBER_SIZE], bool is_negative, uint64_t units, int decimals)
{
    for (; decimals > 1 && units % 10 == 0; decimals--)
        units /= 10;
    char *start = text + NUMBER_SIZE;
    *--start = '\0';
    for (int place = -decimals; place <= 0 || units > 0; place++, units /= 10) {
        if (place == 0 && decimals > 0)
            *--start = '.';
        *--start = (char)('0' + units % 10);
    }
    if (is_negative)
        *--start = '-';
    return start;
}

void json_add_int(cJSON *parent, const char *key, int64_t value)
{
    char text[NUMBER_SIZE];
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    json_add(parent, key, cJSON_CreateRaw(write_number(text, value < 0, size, 0)));
}

void json_add_count(cJSON *parent, const char *key, uint64_t value)
{
    json_add_int(parent, key, (int64_t)min_u64(value, INT64_MAX));
}

void json_add_float(cJSON *parent, const char *key, double value)
{
    if (!isfinite(value))
        return;
    char digits[NUMBER_SIZE], *start = digits;
    double size = fabs(value), millionths = rint(size * 1e6);
    if (size >= 1e15 || (size > 0 && size < 1e-3)) {
        snprintf(digits, sizeof digits, "%.*e", size > 1 ? 16 : 8, value);
    } else if (size < 1e9 && fabs(size * 1e6 - millionths) < 0.4) {
        /* The product is off by at most 1/16, so it has rounded as the exact value would. */
        start = write_number(digits, signbit(value), (uint64_t)millionths, 6);
    } else {
        int length = snprintf(digits, sizeof digits, "%.6f", value);
        while (digits[length - 1] == '0' && digits[length - 2] != '.')
            digits[--length] = '\0';
    }
    json_add(parent, key, cJSON_CreateRaw(start));
}

void json_add_ms(cJSON *parent, const char *key, uint64_t ns)
{
    json_add_float(parent, key, (double)ns / 1e6);
}

void json_add_mib(cJSON *parent, const char *key, uint64_t bytes)
{
    json_add_float(parent, key, (double)bytes / MIB);
}

void json_add_bool(cJSON *parent, const char *key, bool value)
{
    json_add(parent, key, cJSON_CreateBool(value));
}

void json_add_text(cJSON *parent, const char *key, const char *value)
{
    if (!value)
        return;
    char *valid = text_valid(value);
    json_add(parent, key, cJSON_CreateString(valid));
    free(valid);
}

cJSON *json_child(cJSON *parent, const char *key)
{
    cJSON *child = json_get(parent, key);
    return cJSON_IsObject(child) ? child : json_add(parent, key, cJSON_CreateObject());
}

void json_move_members(cJSON *to, cJSON *from)
{
    while (from && from->child) {
        cJSON *member = cJSON_DetachItemViaPointer(from, from->child);
        if (member->string)
            cJSON_DeleteItemFromObjectCaseSensitive(to, member->string);
        cJSON_AddItemToArray(to, member);
    }
}

cJSON *json_get(const cJSON *object, const char *key)
{
    /* Unlike cJSON's own search, this spares most of an event's hundred members a strcmp(). */
    for (cJSON *item = object && key ? object->child : NULL; item; item = item->next)
        if (item->string && *item->string == *key && !strcmp(item->string, key))
            return item;
    return NULL;
}

const char *json_get_text(const cJSON *object, const char *key, const char *otherwise)
{
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : otherwise;
}

double json_get_number(const cJSON *object, const char *key, double otherwise)
{
    const cJSON *item = json_get(object, key);
    if (cJSON_IsRaw(item))
        return strtod(item->valuestring, NULL);
    return cJSON_IsNumber(item) ? item->valuedouble : otherwise;
}

uint64_t json_get_count(const cJSON *object, const char *key)
{
    double value = json_get_number(object, key, 0);
    return value >= 0 && value <= 0x1p63 ? (uint64_t)value : 0;
}

bool json_get_bool(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

bool json_has_text(const cJSON *object, const char *key, const char *text)
{
    return !strcmp(json_get_text(object, key, ""), text);
}

cJSON *json_find(const cJSON *list, const char *key, const char *text)
{
    cJSON *item;
    cJSON_ArrayForEach (item, list)
        if (json_has_text(item, key, text))
            return item;
    return NULL;
}

char *json_print(const cJSON *item)
{
    char *text = cJSON_PrintUnformatted(item);
    return text ? text : xstrdup("null");
}

cJSON *json_parse_until(const char *text, size_t size, const char **end)
{
    /* cJSON's parser writes its last error to a global. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *end = text;
    pthread_mutex_lock(&lock);
    cJSON *item = cJSON_ParseWithLengthOpts(text, size, end, false);
    pthread_mutex_unlock(&lock);

    /* It also accepts anything after the value. */
    for (; item && *end < text + size; ++*end) {
        if (!**end || !strchr(" \t\r\n", **end)) {
            cJSON_Delete(item);
            return NULL;
        }
    }
    return item;
}

cJSON *json_parse(const char *text, size_t size)
{
    const char *end;
    return json_parse_until(text, size, &end);
}

/* The closing quote of the string that opens at `quote`, or else `end`. */
static const char *string_end(const char *quote, const char *end)
{
    for (const char *at = quote + 1; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *backslashes = at;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((at - backslashes) % 2 == 0)
            return at;
    }
    return end;
}

static bool is_in_number(char byte)
{
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
           byte == 'e' || byte == 'E';
}

/* Moves `text`, which is valid JSON, past its next number, and returns a copy of that. */
static char *take_number(const char **text, const char *end)
{
    const char *start = *text;
    for (; *start != '-' && !isdigit((unsigned char)*start); start++)
        if (*start == '"')
            start = string_end(start, end);
    size_t length = 0;
    while (start + length < end && is_in_number(start[length]))
        length++;
    *text = start + length;
    char *copy = memcpy(allocate(length + 1), start, length);
    copy[length] = '\0';
    return copy;
}

static void keep_numbers_as_written(cJSON *item, const char **text, const char *end)
{
    if (cJSON_IsNumber(item)) {
        item->type = cJSON_Raw;
        item->valuestring = take_number(text, end);
    }
    for (cJSON *child = item->child; child; child = child->next)
        keep_numbers_as_written(child, text, end);
}

cJSON *json_parse_verbatim(const char *text, size_t size)
{
    cJSON *json = json_parse(text, size);
    if (json)
        keep_numbers_as_written(json, &text, text + size);
    return json;
}
