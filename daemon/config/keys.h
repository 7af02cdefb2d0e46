/* The table of the config's keys, and the types of their values. */
#ifndef DAEMON_CONFIG_KEYS_H
#define DAEMON_CONFIG_KEYS_H

#include "common/config/schema.h"
#include "daemon/config/config.h"

extern const struct value_type type_endpoint, type_header, type_proxy, type_secret, type_secure_url,
    type_socket;

enum config_section {
    SECTION_REPORT,
    SECTION_SEGMENT,
    SECTION_DAEMON,
    SECTION_APP,
    SECTION_COUNT,
};

/* A key's offset is in struct config for [daemon], and otherwise in struct app_config. */
extern const struct config_key config_keys[];
extern const size_t config_key_count;
extern const char *const config_section_names[SECTION_COUNT];
extern const struct config_schema config_schema;

static inline void *key_field(const struct config_key *key, const struct config *config,
                              const struct app_config *app)
{
    return (key->section == SECTION_DAEMON ? (char *)config : (char *)app) + key->offset;
}

static inline bool key_fits_section(const struct config_key *key, unsigned section)
{
    return key->section == section || (section == SECTION_APP && key->section != SECTION_DAEMON);
}

#endif
