#include "server/base/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/syntax.h"
#include "common/config/text.h"

enum {
    SERVER,
    RETENTION,
    LIMITS,
    SECTIONS,
};

static const char *const section_names[SECTIONS] = {"server", "retention", "limits"};

static bool parse_url(const struct config_key *key, const char *text, void *field,
                      struct buffer *why)
{
    const char *end = strstr(text, "://");
    if (!*text || (end && is_one_of(text, (size_t)(end - text), "http https")))
        return config_parse_text(key, text, field, why);
    buffer_printf(why, "must be a full URL that starts with https:// or http://");
    return false;
}

static const struct value_type type_url = {parse_url, config_print_text, true, NULL};

#define KEY(section, name, type, member) \
    section, name, &type_##type, offsetof(struct settings, member)

static const struct config_key keys[] = {
    {KEY(SERVER, "listen", text, listen), "127.0.0.1:8480", NULL, NULL},
    {KEY(SERVER, "data", path, data_dir), "/var/lib/hiccup-server", NULL, NULL},
    {KEY(SERVER, "public_url", url, public_url), "", NULL, NULL},
    {KEY(SERVER, "tls_certificate", path, tls_certificate_file), "", NULL, NULL},
    {KEY(SERVER, "tls_key", path, tls_key_file), "", NULL, NULL},

    {KEY(RETENTION, "keep_events_days", count, keep_events_days), "30", "0", "36500"},
    {KEY(RETENTION, "keep_figures_days", count, keep_figures_days), "0", "0", "36500"},

    {KEY(LIMITS, "max_connections", count, max_connections), "1000", "8", "100000"},
    {KEY(LIMITS, "request_timeout", duration, request_timeout_ns), "60s", "100ms", "1h"},
    {KEY(LIMITS, "requests_per_second", count, requests_per_second), "3000", "1", "1000000"},
    {KEY(LIMITS, "bytes_per_second", size, bytes_per_second), "16M", "1K", "16G"},
    {KEY(LIMITS, "new_versions_per_day", count, new_versions_per_day), "100", "1", "1000000"},
    {KEY(LIMITS, "new_names_per_day", count, new_names_per_day), "1000", "1", "1000000"},
    {KEY(LIMITS, "new_stacks_per_day", count, new_stacks_per_day), "10000", "1", "10000000"},
    {KEY(LIMITS, "max_hiccup_time", duration, max_hiccup_time_ns), "5min", "1s", "8h"},
    {KEY(LIMITS, "min_sample_rate", share, min_sample_rate), "0.01", "0", "1"},
    {KEY(LIMITS, "max_symbol_file_size", size, max_symbol_file_bytes), "4G", "1K", "64G"},
    {KEY(LIMITS, "max_symbols_size", size, max_symbol_bytes), "64G", "1K", "65536G"},
    {KEY(LIMITS, "max_symbols_memory", size, max_symbols_memory_bytes), "4G", "64M", "1024G"},
};

static const struct config_schema schema = {keys, COUNT_OF(keys), section_names, SECTIONS, NULL};

static void *field_of(const struct settings *settings, const struct config_key *key)
{
    return (char *)settings + key->offset;
}

static void apply(struct document *document, struct settings *settings,
                  const struct setting *setting)
{
    char *text = setting->key->type == &type_path
                     ? config_resolve_path(document->path, setting->value)
                     : xstrdup(setting->value);
    document_parse(document, setting, text, field_of(settings, setting->key));
    free(text);
}

static void read_file(struct document *document)
{
    FILE *file = fopen(document->path, "re");
    if (!file) {
        document_error(document, 0, "cannot read it: %s", strerror(errno));
        return;
    }
    document_read(document, file);
    fclose(file);
}

struct settings *settings_load(const char *path, struct buffer *errors)
{
    struct settings *settings = xcalloc(1, sizeof *settings);
    struct document document = {.schema = &schema, .path = path ? path : "the default config"};
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++)
        apply(&document, settings, &(struct setting){.key = key, .value = (char *)key->initial});
    if (path)
        read_file(&document);
    for (size_t i = 0; i < document.setting_count; i++)
        apply(&document, settings, &document.settings[i]);
    if (!*settings->tls_certificate_file != !*settings->tls_key_file)
        document_error(&document, 0, "tls_certificate and tls_key must be set together");

    if (document_close(&document, errors))
        return settings;
    settings_free(settings);
    return NULL;
}

void settings_free(struct settings *settings)
{
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (key->type->is_text)
            free(*(char **)field_of(settings, key));
    free(settings);
}

void settings_print(const struct settings *settings, FILE *out)
{
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (key == keys || key->section != key[-1].section)
            fprintf(out, "%s[%s]\n", key == keys ? "" : "\n", section_names[key->section]);
        key->type->print(key, field_of(settings, key), out);
    }
}
