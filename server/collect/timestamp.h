/* The times in Segment's calls. */
#ifndef SERVER_COLLECT_TIMESTAMP_H
#define SERVER_COLLECT_TIMESTAMP_H

#include "common/base/base.h"

/* Reads RFC 3339, as in "2026-01-31T13:00:00.5+01:00". False for NULL and for any other text. */
bool timestamp_parse(const char *text, int64_t *unix_ms);

#endif
