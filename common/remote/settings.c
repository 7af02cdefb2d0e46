#include "common/remote/settings.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/config/schema.h"

#define VERSIONS "versions"

#define KEY(name, type, member) 0, name, &type_##type, offsetof(struct remote_limits, member), NULL

/* With the types and ranges of the keys of the same names in hiccupd.conf. */
static const struct config_key keys[] = {
    {KEY("enabled", bool, enabled), NULL, NULL},
    {KEY("stacks", bool, stacks), NULL, NULL},
    {KEY("sample_rate", share, sample_rate), "0", "1"},
    {KEY("interval", duration, interval_ns), "100ms", "1h"},
};

static const struct config_key *find_key(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!strcmp(keys[i].name, name))
            return &keys[i];
    return NULL;
}

/* Parsers differ on which of two members of one name counts, so the file may not have both. */
static bool is_unique(const cJSON *object, const cJSON *member, struct buffer *why)
{
    if (json_get(object, member->string) == member)
        return true;
    buffer_printf(why, "\"%.64s\" is given twice", member->string);
    return false;
}

static bool read_value(const cJSON *member, struct remote_limits *limits, struct buffer *why)
{
    const struct config_key *key = find_key(member->string);
    if (!key) {
        buffer_printf(why,
                      "\"%.64s\" cannot be set; only enabled, stacks, sample_rate and interval can",
                      member->string);
        return false;
    }
    struct buffer cause = {0};
    char *text = cJSON_IsString(member) ? xstrdup(member->valuestring) : json_print(member);
    bool valid = key->type->parse(key, text, (char *)limits + key->offset, &cause);
    if (!valid)
        buffer_printf(why, "\"%s\" %s", key->name, buffer_text(&cause));
    free(text);
    buffer_free(&cause);
    return valid;
}

/* Reads every member of `object` but `except`. */
static bool read_limits(const cJSON *object, const cJSON *except, struct remote_limits *limits,
                        struct buffer *why)
{
    const cJSON *member;
    cJSON_ArrayForEach (member, object)
        if (!is_unique(object, member, why) ||
            (member != except && !read_value(member, limits, why)))
            return false;
    return true;
}

static bool add_version(struct remote_settings *settings, const cJSON *entry, struct buffer *why)
{
    struct remote_version *version = &settings->versions[settings->version_count++];
    version->limits = settings->limits;
    snprintf(version->name, sizeof version->name, "%s", entry->string);
    if (strlen(entry->string) >= sizeof version->name)
        buffer_printf(why, "a version has at most %zu bytes", sizeof version->name - 1);
    else if (!cJSON_IsObject(entry))
        buffer_printf(why, "the settings must be an object");
    else if (read_limits(entry, NULL, &version->limits, why))
        return true;
    buffer_printf(why, " (in version \"%s\")", version->name);
    return false;
}

static struct remote_settings *read_settings(const cJSON *root, struct buffer *why)
{
    const cJSON *versions = json_get(root, VERSIONS);
    size_t count = (size_t)cJSON_GetArraySize(versions);
    if ((versions && !cJSON_IsObject(versions)) || count > REMOTE_MAX_VERSIONS) {
        buffer_printf(why, VERSIONS " must be an object with at most %d members",
                      REMOTE_MAX_VERSIONS);
        return NULL;
    }
    struct remote_settings *settings =
        xcalloc(1, sizeof *settings + count * sizeof settings->versions[0]);
    settings->limits = REMOTE_NO_LIMITS;
    bool valid = read_limits(root, versions, &settings->limits, why);
    const cJSON *entry;
    cJSON_ArrayForEach (entry, versions)
        valid = valid && is_unique(versions, entry, why) && add_version(settings, entry, why);
    if (valid)
        return settings;
    free(settings);
    return NULL;
}

/* cJSON ends a string at a NUL, so it would read "stacks\u0000x" as "stacks". */
static bool has_nul(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i += text[i] == '\\' ? 2 : 1)
        if (!text[i] || (size - i >= 6 && !memcmp(text + i, "\\u0000", 6)))
            return true;
    return false;
}

static bool is_utf8(const char *text, size_t size)
{
    char *copy = xprintf("%.*s", (int)size, text), *valid = text_valid(copy);
    bool same = !strcmp(copy, valid);
    free(copy);
    free(valid);
    return same;
}

static void explain_syntax(const char *text, const char *fault, struct buffer *why)
{
    size_t line = 1, column = 1;
    for (; text < fault; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + 1;
    }
    buffer_printf(why,
                  "the file is not a JSON object: it has a syntax error near line %zu, column %zu"
                  " (JSON allows no comments and no trailing commas)",
                  line, column);
}

struct remote_settings *remote_settings_parse(const char *text, size_t size, struct buffer *why)
{
    if (size > (size_t)REMOTE_MAX_BYTES) {
        buffer_printf(why, "the file is larger than %u KiB", REMOTE_MAX_BYTES / KIB);
        return NULL;
    }
    if (has_nul(text, size) || !is_utf8(text, size)) {
        buffer_printf(why, "the file is not a JSON object in UTF-8, or holds a NUL");
        return NULL;
    }
    struct remote_settings *settings = NULL;
    const char *end;
    cJSON *root = json_parse_until(text, size, &end);
    if (cJSON_IsObject(root))
        settings = read_settings(root, why);
    else if (root || size == 0)
        buffer_printf(why, "the file is not a JSON object; {} is the one that sets nothing");
    else
        explain_syntax(text, end, why);
    cJSON_Delete(root);
    return settings;
}

struct remote_limits remote_settings_for(const struct remote_settings *settings,
                                         const char *version)
{
    if (!settings)
        return REMOTE_NO_LIMITS;
    for (size_t i = 0; i < settings->version_count; i++)
        if (!strcmp(settings->versions[i].name, version))
            return settings->versions[i].limits;
    return settings->limits;
}
