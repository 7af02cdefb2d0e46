/* Sanitizing untrusted text. The caller frees each result. */
#ifndef COMMON_BASE_TEXT_H
#define COMMON_BASE_TEXT_H

#include "common/base/base.h"

/* With U+FFFD for each byte that is not valid UTF-8. */
ALLOCATES char *text_valid(const char *text);

/* The same, and with U+FFFD for whatever would steer a terminal or forge a line in a log. */
ALLOCATES char *text_printable(const char *text);

#endif
