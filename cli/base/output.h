/* The files that subcommands write. */
#ifndef CLI_BASE_OUTPUT_H
#define CLI_BASE_OUTPUT_H

#include <stdio.h>

#include "common/base/base.h"

/*
 * Writes a whole file; "-" is the standard output. Control characters are replaced only on a
 * terminal. Returns the exit status, having printed the cause of a failure.
 */
int output_write(const char *path, const char *text, size_t size);

/* A file without a name in $TMPDIR, to write and read back. Returns NULL with errno set. */
FILE *temporary_file(void);

/* Whether the path ends in .json, .jsonl or .ndjson. */
bool has_json_extension(const char *path);

#endif
