/*
 * Text files as people and their programs save them, a line at a time: with a BOM or without, in
 * UTF-8 or UTF-16, ending lines with LF, CRLF or CR. It never seeks, so a pipe will do.
 */
#ifndef COMMON_BASE_LINES_H
#define COMMON_BASE_LINES_H

#include <stdio.h>

#include "common/base/buffer.h"

/* Set `file`, `max_bytes` and optionally `in_pieces`, and zero the rest. */
struct lines {
    FILE *file;
    size_t max_bytes; /* of one line */
    bool in_pieces;   /* a longer line is no error: it comes in pieces of about that size */

    struct buffer line; /* the last one read, without its ending; the caller may change it */
    uint64_t number;    /* counted from 1 */
    bool ended;         /* it had a line ending, so it was not cut short */
    bool continues;     /* it is a piece, and the next call returns more of the same line */

    const char *utf16; /* the name of the encoding, or NULL for bytes */
    bool after_cr;
};

/*
 * Returns 1 for a line, 0 at the end, or -errno: -EILSEQ for what is not text, and -E2BIG for a
 * line over the limit. Zero bytes at the very end, which a power cut leaves, are no part of the
 * file.
 */
int lines_next(struct lines *lines);

/* Leaves the file open. */
void lines_free(struct lines *lines);

/* Past spaces, tabs and the no-break spaces that come with text from a web page. */
char *skip_blanks(const char *text);

/* Cuts those from both ends, in place. */
char *trim_blanks(char *text);

#endif
