/* The value of a subcommand's --output. */
#ifndef CLI_BASE_OUTPUT_H
#define CLI_BASE_OUTPUT_H

#include "common/base/base.h"

/*
 * Writes a whole file, exactly unless it is a terminal; "-" is the standard output. Returns the
 * exit status, having said why.
 */
int output_write(const char *path, const char *text, size_t size);

#endif
