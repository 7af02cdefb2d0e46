/* The settings in force. A loaded config never changes; a reload makes a new one. */
#ifndef DAEMON_CONFIG_CONFIG_H
#define DAEMON_CONFIG_CONFIG_H

#include <stdio.h>

#include "common/base/buffer.h"
#include "common/config/schema.h"
#include "daemon/report/settings.h"

#define CONFIG_MAX_HEADERS 16

/* Strings are never NULL; "" is unset. */
struct segment_config {
    char *endpoint;
    char *settings_url;
    char *write_key; /* wherever it came from: the config, write_key_file or a systemd credential */
    char *write_key_file;
    char *ca_file;
    char *proxy;
    char *headers[CONFIG_MAX_HEADERS]; /* "Name: value" */
    size_t header_count;
    uint64_t flush_interval_ns;
    bool gzip;
    bool accept_html;
    bool require_consent;
    double sample_rate;
    uint64_t max_events_per_day; /* 0 is no cap */
};

struct app_config {
    char *name; /* "" for the defaults */
    bool enabled;
    struct report_config report;
    struct segment_config segment;
};

struct config {
    char *path; /* "" if there was no file */
    char *socket;
    char *state_dir;
    uint64_t max_store_bytes;
    struct app_config defaults;
    struct app_config *apps; /* each holds the defaults, overridden by its own section */
    size_t app_count;
};

/*
 * Loads `path`. With NULL, loads the first file found in the usual places, or else the defaults. On
 * failure it returns NULL, and `errors` has a line "file:line: cause" for each error.
 */
struct config *config_load(const char *path, struct buffer *errors);
void config_free(struct config *config);

/* The first file found in the usual places, or NULL. The caller frees it. */
char *config_find_file(void);

/* Like config_load for the text in `file`, but opens no key file, CA file or credential. */
struct config *config_parse(FILE *file, const char *path, struct buffer *errors);

/* That game's settings, or the defaults. */
const struct app_config *config_for_app(const struct config *config, const char *app_name);

/* In the config's own syntax, with secrets hidden. */
void config_print(const struct config *config, FILE *out);

/* Returns `url` with *** in place of its user, password and query. The caller frees it. */
ALLOCATES char *config_url_hidden(const char *url);

#endif
