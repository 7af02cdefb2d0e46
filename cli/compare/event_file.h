/* The output of `hiccup events --json`: also gzipped, joined, indented or made an array. */
#ifndef CLI_COMPARE_EVENT_FILE_H
#define CLI_COMPARE_EVENT_FILE_H

#include "common/base/json.h"

/*
 * Visits each event as a row, until `visit` returns a failure. "-" is the standard input. Returns
 * the exit status, having printed the line of a failure.
 */
int event_file_each(const char *path, int (*visit)(void *context, const cJSON *row), void *context);

#endif
