/*
 * The file with which a studio turns a shipped game's settings down. hiccupd fetches it, and
 * hiccup-server checks it with the same code before it serves it:
 *
 *     {"sample_rate": 0.1, "versions": {"1.4": {"sample_rate": 1}}}
 */
#ifndef COMMON_REMOTE_SETTINGS_H
#define COMMON_REMOTE_SETTINGS_H

#include "common/base/buffer.h"
#include "proto/session.h"

#define REMOTE_MAX_BYTES (32 * KIB)
#define REMOTE_MAX_VERSIONS 256

/* The most that may be sent. The local config can only lower it further. */
struct remote_limits {
    bool enabled;
    bool stacks;
    double sample_rate;
    uint64_t interval_ns; /* the shortest allowed */
};

#define REMOTE_NO_LIMITS ((struct remote_limits){.enabled = true, .stacks = true, .sample_rate = 1})

struct remote_version {
    char name[PROTO_NAME_SIZE];
    struct remote_limits limits; /* the top level's, overridden by the version's own */
};

struct remote_settings {
    struct remote_limits limits; /* for the versions that are not listed */
    size_t version_count;
    struct remote_version versions[];
};

/*
 * Takes any bytes. The caller frees the result with free(). One fault refuses the whole file: the
 * result is NULL, and `why` has the cause, which may quote the file.
 */
struct remote_settings *remote_settings_parse(const char *text, size_t size, struct buffer *why);

/* `settings` may be NULL, which limits nothing. */
struct remote_limits remote_settings_for(const struct remote_settings *settings,
                                         const char *version);

#endif
