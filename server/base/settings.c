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
    ALERTS,
    CLICKHOUSE,
    SECTIONS,
};

static const char *const section_names[SECTIONS] = {"server", "retention", "limits", "alerts",
                                                    "clickhouse"};

static bool parse_url(const struct config_key *key, const char *text, void *field,
                      struct buffer *why)
{
    const char *end = strstr(text, "://");
    if (!*text || (end && is_one_of(text, (size_t)(end - text), "http https")))
        return config_parse_text(key, text, field, why);
    buffer_printf(why, "must be a full URL that starts with https:// or http://");
    return false;
}

static void print_secret(const struct config_key *key, const void *field, FILE *out)
{
    config_print_line(key, **(char *const *)field ? "***" : "", out);
}

static const struct value_type type_url = {parse_url, config_print_text, true, NULL};
static const struct value_type type_secret_url = {parse_url, print_secret, true, NULL};

#define KEY(section, name, type, member) \
    section, name, &type_##type, offsetof(struct settings, member)

static const struct config_key keys[] = {
    {KEY(SERVER, "listen", text, listen), "127.0.0.1:8480", NULL, NULL},
    {KEY(SERVER, "data", path, data_dir), "/var/lib/hiccup-server", NULL, NULL},
    {KEY(SERVER, "public_url", url, public_url), "", NULL, NULL},
    {KEY(SERVER, "tls_certificate_file", path, tls_certificate_file), "", NULL, NULL},
    {KEY(SERVER, "tls_key_file", path, tls_key_file), "", NULL, NULL},

    {KEY(RETENTION, "keep_events_days", count, keep_events_days), "30", "0", "36500"},
    {KEY(RETENTION, "keep_figures_days", count, keep_figures_days), "0", "0", "36500"},

    {KEY(LIMITS, "max_connections", count, max_connections), "1000", "8", "100000"},
    {KEY(LIMITS, "request_timeout", duration, request_timeout_ns), "60s", "100ms", "1h"},
    {KEY(LIMITS, "requests_per_second", count, requests_per_second), "3000", "1", "1000000"},
    {KEY(LIMITS, "bytes_per_second", size, bytes_per_second), "16M", "1K", "16G"},
    {KEY(LIMITS, "max_app_size", size, max_app_bytes), "0", "0", "1048576G"},
    {KEY(LIMITS, "max_hiccup_time", duration, max_hiccup_time_ns), "5min", "1s", "8h"},
    {KEY(LIMITS, "min_sample_rate", share, min_sample_rate), "0.01", "0", "1"},
    {KEY(LIMITS, "max_symbol_file_size", size, max_symbol_file_bytes), "4G", "1K", "64G"},
    {KEY(LIMITS, "max_symbols_size", size, max_symbol_bytes), "64G", "1K", "65536G"},
    {KEY(LIMITS, "max_symbols_memory", size, max_symbols_memory_bytes), "4G", "64M", "1024G"},

    {KEY(ALERTS, "webhook", secret_url, alerts.webhook), "", NULL, NULL},
    {KEY(ALERTS, "webhook_file", path, alerts.webhook_file), "", NULL, NULL},
    {KEY(ALERTS, "min_rise", share, alerts.min_rise), "0.2", "0", "100"},
    {KEY(ALERTS, "min_stutter_share", share, alerts.stutter_share), "0.05", "0.001", "1"},
    {KEY(ALERTS, "delay", duration, alert_delay_ns), "2h", "0s", "24h"},
    {KEY(ALERTS, "interval", duration, alert_interval_ns), "15min", "10ms", "24h"},

    {KEY(CLICKHOUSE, "shards", text, clickhouse_shards), "", NULL, NULL},
    {KEY(CLICKHOUSE, "ca_file", path, clickhouse_ca_file), "", NULL, NULL},
    {KEY(CLICKHOUSE, "max_lag", duration, clickhouse_max_lag_ns), "0s", "0s", "24h"},
    {KEY(CLICKHOUSE, "max_session_events", count, clickhouse_max_session_events), "1000000", "100",
     "100000000"},
};

static bool is_app_key(const struct config_key *key)
{
    return key->offset - offsetof(struct settings, alerts) < sizeof(struct alert_settings);
}

static bool fits_section(const struct config_key *key, unsigned section)
{
    return section == SECTIONS ? is_app_key(key) : section == key->section;
}

static const struct config_schema schema = {keys, COUNT_OF(keys), section_names, SECTIONS,
                                            fits_section};

static void *field_of(const struct settings *settings, const struct config_key *key)
{
    return (char *)settings + key->offset;
}

static void *app_field_of(const struct alert_settings *app, const struct config_key *key)
{
    return (char *)app + (key->offset - offsetof(struct settings, alerts));
}

static void apply(struct document *document, const struct setting *setting, void *field)
{
    char *text = setting->key->type == &type_path
                     ? config_resolve_path(document->path, setting->value)
                     : xstrdup(setting->value);
    document_parse(document, setting, text, field);
    free(text);
}

/* A game has the values of [alerts], but a webhook of its own replaces both webhook keys. */
static struct alert_settings read_app(struct document *document, const char *name,
                                      const struct alert_settings *inherited)
{
    struct alert_settings app = *inherited;
    app.app = xstrdup(name);
    app.webhook = app.webhook_file = NULL;
    for (size_t i = 0; i < document->setting_count; i++) {
        const struct setting *setting = &document->settings[i];
        if (setting->app == name)
            apply(document, setting, app_field_of(&app, setting->key));
    }
    bool inherits = !app.webhook && !app.webhook_file;
    if (!app.webhook)
        app.webhook = xstrdup(inherits ? inherited->webhook : "");
    if (!app.webhook_file)
        app.webhook_file = xstrdup(inherits ? inherited->webhook_file : "");
    if (!inherits && *app.webhook && *app.webhook_file)
        document_error(document, 0, "[app:%s] sets both webhook and webhook_file", name);
    return app;
}

static void read_apps(struct document *document, struct settings *settings)
{
    settings->app_count = document->app_count;
    settings->app_alerts = xcalloc(settings->app_count, sizeof *settings->app_alerts);
    for (size_t i = 0; i < settings->app_count; i++)
        settings->app_alerts[i] = read_app(document, document->apps[i], &settings->alerts);
    if (*settings->alerts.webhook && *settings->alerts.webhook_file)
        document_error(document, 0, "[alerts] sets both webhook and webhook_file");
    if (settings_have_any_webhook(settings) && !*settings->public_url)
        document_error(document, 0, "a webhook needs public_url, for the links in its alerts");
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
        apply(&document, &(struct setting){.key = key, .value = (char *)key->initial},
              field_of(settings, key));
    if (path)
        read_file(&document);
    for (size_t i = 0; i < document.setting_count; i++) {
        const struct setting *setting = &document.settings[i];
        if (!setting->app)
            apply(&document, setting, field_of(settings, setting->key));
    }
    read_apps(&document, settings);
    if (!*settings->tls_certificate_file != !*settings->tls_key_file)
        document_error(&document, 0, "tls_certificate_file and tls_key_file must be set together");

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
    for (size_t i = 0; i < settings->app_count; i++) {
        free(settings->app_alerts[i].app);
        free(settings->app_alerts[i].webhook);
        free(settings->app_alerts[i].webhook_file);
    }
    free(settings->app_alerts);
    free(settings);
}

const struct alert_settings *settings_alerts(const struct settings *settings, const char *app)
{
    for (size_t i = 0; i < settings->app_count; i++)
        if (!strcmp(settings->app_alerts[i].app, app))
            return &settings->app_alerts[i];
    return &settings->alerts;
}

bool settings_have_any_webhook(const struct settings *settings)
{
    for (size_t i = 0; i < settings->app_count; i++)
        if (has_webhook(&settings->app_alerts[i]))
            return true;
    return has_webhook(&settings->alerts);
}

void settings_print(const struct settings *settings, FILE *out)
{
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (key == keys || key->section != key[-1].section)
            fprintf(out, "%s[%s]\n", key == keys ? "" : "\n", section_names[key->section]);
        key->type->print(key, field_of(settings, key), out);
    }
    for (size_t i = 0; i < settings->app_count; i++) {
        fprintf(out, "\n[app:%s]\n", settings->app_alerts[i].app);
        for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++)
            if (is_app_key(key))
                key->type->print(key, app_field_of(&settings->app_alerts[i], key), out);
    }
}
