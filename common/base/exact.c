#include "common/base/exact.h"

#include <ctype.h>
#include <string.h>

/* Moves `text`, which is valid JSON, past its next number, and returns a copy of that. */
static char *take_number(const char **text)
{
    const char *at = *text;
    for (bool quoted = false; quoted || (*at != '-' && !isdigit((unsigned char)*at)); at++) {
        if (*at == '\\')
            at++;
        else if (*at == '"')
            quoted = !quoted;
    }
    *text = at + strspn(at, "0123456789+-.eE");
    return xprintf("%.*s", (int)(*text - at), at);
}

static void keep_numbers_as_written(cJSON *item, const char **text)
{
    if (cJSON_IsNumber(item)) {
        item->type = cJSON_Raw;
        item->valuestring = take_number(text);
    }
    for (cJSON *child = item->child; child; child = child->next)
        keep_numbers_as_written(child, text);
}

cJSON *exact_parse(const char *text, size_t size)
{
    cJSON *json = json_parse(text, size);
    if (json)
        keep_numbers_as_written(json, &text);
    return json;
}
