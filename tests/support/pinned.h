/*
 * Holding what a release promises to the lists in tests/compat/interface/. A test pins each fact
 * that it finds as a line, and then compares the lines with a list.
 */
#ifndef TESTS_SUPPORT_PINNED_H
#define TESTS_SUPPORT_PINNED_H

#include <jansson.h>

#include "tests/support/test.h"

#define COMPAT_DIR SOURCE_DIR "/tests/compat/"
#define LISTS_DIR COMPAT_DIR "interface/"

/* The format has no line break. */
PRINTF_LIKE(1, 2) void pin(const char *format, ...);

/* Pins the output of a bash script that runs in the source tree, and must succeed. */
void pin_output(const char *script);

/* Pins "PATH.MEMBER TYPE" for each value inside, with [] for the items of an array. */
void pin_json(const char *path, const json_t *value);

/* Drops the pinned lines that match an extended regular expression. */
void unpin(const char *pattern);

/*
 * Fails unless the pinned lines, in any order, are those of the list that start with `prefix`.
 * A line that starts with // is a comment. The next pin starts anew.
 */
void assert_pinned(const char *list, const char *prefix);

/*
 * For members that only some answers have, which a test could miss. Fails if those source files
 * add a JSON member whose name ends no path in the list.
 */
void assert_members_listed(const char *list, const char *sources);

#endif
