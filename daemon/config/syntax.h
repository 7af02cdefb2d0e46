/* A config file as a list of settings, whose keys are known but whose values are still text. */
#ifndef DAEMON_CONFIG_SYNTAX_H
#define DAEMON_CONFIG_SYNTAX_H

#include "daemon/config/keys.h"

struct setting {
    const struct config_key *key;
    const char *app; /* one of the document's names, or NULL outside a game's section */
    char *value;
    unsigned line;
};

#define MAX_ERRORS 20

/* Set `path`, and zero the rest. */
struct document {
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

/* Line 0 means the whole file. Keeps the first error of each line, and MAX_ERRORS in all. */
PRINTF_LIKE(3, 4)
void document_error(struct document *document, unsigned line, const char *format, ...);

/* Appends a line to `errors` for each error and frees the document. False if there was any. */
bool document_close(struct document *document, struct buffer *errors);

#endif
