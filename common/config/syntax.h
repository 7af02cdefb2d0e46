/* A config file as a list of settings, whose keys are known but whose values are still text. */
#ifndef COMMON_CONFIG_SYNTAX_H
#define COMMON_CONFIG_SYNTAX_H

#include "common/config/schema.h"

struct setting {
    const struct config_key *key;
    const char *app; /* one of the document's names, or NULL outside a game's section */
    char *value;
    unsigned line;
};

#define MAX_ERRORS 20

/* Set the first two members, and zero the rest. */
struct document {
    const struct config_schema *schema;
    const char *path;
    struct setting *settings;
    size_t setting_count;
    char *apps[CONFIG_MAX_APPS];
    size_t app_count;

    struct line_error {
        unsigned line;
        char *cause;
    } errors[MAX_ERRORS]; /* sorted by line */
    size_t error_count;
};

void document_read(struct document *document, FILE *file);

/* Parses `text`, which is the setting's value or a path made from it, or records an error. */
void document_parse(struct document *document, const struct setting *setting, const char *text,
                    void *field);

/* Resolves ~/, and a path that is relative to the config file's folder. The caller frees it. */
ALLOCATES char *config_resolve_path(const char *config_path, const char *path);

/* Line 0 means the whole file. Keeps the first error of each line, and MAX_ERRORS in all. */
PRINTF_LIKE(3, 4)
void document_error(struct document *document, unsigned line, const char *format, ...);

/* Appends a line to `errors` for each error and frees the document. False if there was any. */
bool document_close(struct document *document, struct buffer *errors);

#endif
