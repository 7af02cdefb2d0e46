/* The server's settings. They never change while it runs. */
#ifndef SERVER_BASE_SETTINGS_H
#define SERVER_BASE_SETTINGS_H

#include <stdio.h>

#include "common/base/buffer.h"

/* What an [app:NAME] section may set. */
struct alert_settings {
    char *app; /* NULL for the games without a section */
    char *webhook;
    char *webhook_file;
    double min_rise;
    double stutter_share;
};

/* Strings are never NULL; "" is unset. */
struct settings {
    char *listen;
    char *data_dir;
    char *public_url; /* where players and browsers reach the server */
    char *tls_certificate_file;
    char *tls_key_file;

    char *clickhouse_shards; /* URLs with spaces between them; "" chooses SQLite */
    char *clickhouse_ca_file;
    uint64_t clickhouse_max_lag_ns;
    uint64_t clickhouse_max_session_events;

    /* 0 keeps them for ever. */
    uint64_t keep_events_days;
    uint64_t keep_figures_days;

    uint64_t max_connections;
    uint64_t request_timeout_ns;
    uint64_t requests_per_second; /* of one write key */
    uint64_t bytes_per_second;    /* of one write key, unpacked */
    uint64_t max_app_bytes;       /* of one game's events and figures; 0 for no fixed limit */
    uint64_t max_hiccup_time_ns;  /* of all the hiccups in one event */
    double min_sample_rate;
    uint64_t max_symbol_file_bytes;
    uint64_t max_symbol_bytes;         /* of one game */
    uint64_t max_symbols_memory_bytes; /* of a process that reads a debug file */

    uint64_t alert_interval_ns;
    uint64_t alert_delay_ns;
    struct alert_settings alerts;
    struct alert_settings *app_alerts;
    size_t app_count;
};

/*
 * Loads the file, or for NULL the defaults. On failure it returns NULL, and `errors` has a line
 * "file:line: cause" for each error.
 */
struct settings *settings_load(const char *path, struct buffer *errors);
void settings_free(struct settings *settings);

/* Those of the game's section, or else those of [alerts]. */
const struct alert_settings *settings_alerts(const struct settings *settings, const char *app);

static inline bool has_webhook(const struct alert_settings *alerts)
{
    return *alerts->webhook || *alerts->webhook_file;
}

bool settings_have_any_webhook(const struct settings *settings);

/* In the config's own syntax, without the secrets. */
void settings_print(const struct settings *settings, FILE *out);

#endif
