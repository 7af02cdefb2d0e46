/* The parts from which a program builds its own types of text. A field is a malloc'ed `char *`. */
#ifndef COMMON_CONFIG_TEXT_H
#define COMMON_CONFIG_TEXT_H

#include "common/config/schema.h"

bool config_is_printable(const char *text, struct buffer *why);
bool config_parse_text(const struct config_key *key, const char *text, void *field,
                       struct buffer *why);
void config_print_text(const struct config_key *key, const void *field, FILE *out);

/* Prints "key = text", with quotes if it needs them. */
void config_print_line(const struct config_key *key, const char *text, FILE *out);

#endif
