/* The table of the config's keys, and the types of their values. */
#ifndef DAEMON_CONFIG_KEYS_H
#define DAEMON_CONFIG_KEYS_H

#include "daemon/config/config.h"

struct config_key;

struct value_type {
    /* On failure leaves `field` unchanged, and puts the cause, never the text, in `why`. */
    bool (*parse)(const struct config_key *key, const char *text, void *field, struct buffer *why);
    void (*print)(const struct config_key *key, const void *field, FILE *out);
    /* The value is free text, which may hold # or ; and may be a secret. */
    bool is_text;
    const struct quantity *quantity; /* the units of a number; NULL for other types */
};

extern const struct value_type type_bool, type_count, type_duration, type_factor, type_frame_time,
    type_share, type_size, type_timeout;
extern const struct value_type type_endpoint, type_header, type_path, type_proxy, type_secret,
    type_socket;

enum config_section {
    SECTION_REPORT,
    SECTION_SEGMENT,
    SECTION_DAEMON,
    SECTION_APP,
    SECTION_COUNT,
};

struct config_key {
    enum config_section section;
    const char *name;
    const struct value_type *type;
    size_t offset;       /* in struct config for [daemon], otherwise in struct app_config */
    const char *initial; /* these three are written as in a config file */
    const char *min;
    const char *max;
};

extern const struct config_key config_keys[];
extern const size_t config_key_count;
extern const char *const config_section_names[SECTION_COUNT];

static inline void *key_field(const struct config_key *key, const struct config *config,
                              const struct app_config *app)
{
    return (key->section == SECTION_DAEMON ? (char *)config : (char *)app) + key->offset;
}

static inline bool key_fits_section(const struct config_key *key, enum config_section section)
{
    return key->section == section || (section == SECTION_APP && key->section != SECTION_DAEMON);
}

/* Whether `word` is one of the space-separated `names`, ignoring case. */
bool is_one_of(const char *word, size_t length, const char *names);

/*
 * Return the key or section with the smallest edit distance from `name`, and that distance. They
 * ignore case, and treat a hyphen or a space as an underscore.
 */
const struct config_key *nearest_key(const char *name, size_t *edits);
enum config_section nearest_section(const char *name, size_t *edits);

#endif
