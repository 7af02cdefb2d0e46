/* What a program's config file may hold: its sections, its keys and the types of their values. */
#ifndef COMMON_CONFIG_SCHEMA_H
#define COMMON_CONFIG_SCHEMA_H

#include <stdio.h>

#include "common/base/buffer.h"

#define CONFIG_MAX_APPS 256
#define CONFIG_MAX_LINES 10000
#define CONFIG_MAX_LINE_BYTES 16384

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
/* A relative path is resolved against the config file's folder. */
extern const struct value_type type_path, type_text;

struct config_key {
    unsigned section;
    const char *name;
    const struct value_type *type;
    size_t offset;       /* of its field */
    const char *initial; /* these three are written as in a config file */
    const char *min;
    const char *max;
};

struct config_schema {
    const struct config_key *keys;
    size_t key_count;
    const char *const *section_names;
    unsigned section_count; /* without [app:NAME], which if it is allowed has this number */
    /* Whether the key may stand in that section. NULL allows only its own, and no [app:NAME]. */
    bool (*fits_section)(const struct config_key *key, unsigned section);
};

/* Whether `word` is one of the space-separated `names`, ignoring case. */
bool is_one_of(const char *word, size_t length, const char *names);

/*
 * Return the key or section with the smallest edit distance from `name`, and that distance. They
 * ignore case, and treat a hyphen or a space as an underscore.
 */
const struct config_key *nearest_key(const struct config_schema *schema, const char *name,
                                     size_t *edits);
unsigned nearest_section(const struct config_schema *schema, const char *name, size_t *edits);

#endif
