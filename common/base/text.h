/* Sanitizing untrusted text. The caller frees each result. */
#ifndef COMMON_BASE_TEXT_H
#define COMMON_BASE_TEXT_H

#include "common/base/base.h"

/* With U+FFFD for each byte that is not valid UTF-8. */
ALLOCATES char *text_valid(const char *text);

/* The same, and with U+FFFD for whatever would steer a terminal or forge a line in a log. */
ALLOCATES char *text_printable(const char *text);

/*
 * A game's name or version as it is stored, in `size` bytes with the NUL. Invalid UTF-8 is replaced
 * as by text_valid(), and then a hash of the original follows, so that two names stay two.
 */
void text_stored_name(char *out, size_t size, const char *name);

/* The name as 0.1.0 stored it: like text_stored_name(), but without the hash. */
void text_legacy_name(char *out, size_t size, const char *name);

#endif
