/* What the parsers of the formats share. */
#ifndef CLI_CAPTURE_PARSER_H
#define CLI_CAPTURE_PARSER_H

#include "cli/capture/capture.h"
#include "cli/capture/generation.h"
#include "cli/capture/row.h"
#include "common/base/lines.h"

struct parser {
    struct capture *capture;
    struct lines lines;
    const char *name;
    struct buffer *why;
    struct generation *generation; /* one for each stream */
};

/* Each starts from the line that was read last. False after a failure. */
bool csv_parse(struct parser *parser);
bool capframex_parse(struct parser *parser);

/* Records an error for that line, or for the file if 0. The first error is kept. Returns false. */
PRINTF_LIKE(3, 4) bool parser_fail(struct parser *parser, uint64_t line, const char *format, ...);

/* False at the end, and after a failure. */
bool parser_next_line(struct parser *parser);

static inline bool parser_failed(const struct parser *parser)
{
    return parser->why->size;
}

/* Adds the row to its stream, or leaves it out if it has no interval. False after a failure. */
bool parser_add(struct parser *parser, struct parsed_row row);

/* Counts a row that is not a frame, so that the user is told. Returns true. */
bool parser_leave_out(struct parser *parser, uint64_t line, enum omission omission);

/* Temporary files. Each returns NULL or false after recording an error. */
FILE *parser_open_spool(struct parser *parser);
bool parser_write(struct parser *parser, FILE *spool, const void *record, size_t size);
bool parser_rewind(struct parser *parser, FILE *spool);

/* Also false at the end of the file, which is no error. */
bool parser_read(struct parser *parser, FILE *spool, void *record, size_t size);

#endif
