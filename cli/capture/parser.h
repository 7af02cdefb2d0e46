/* What the parsers of the formats share. Times are in the capture's unit, and NaN when unknown. */
#ifndef CLI_CAPTURE_PARSER_H
#define CLI_CAPTURE_PARSER_H

#include "cli/capture/capture.h"
#include "common/base/lines.h"

struct parser {
    struct capture *capture;
    struct lines lines;
    const char *name;
    struct buffer *why;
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

struct parsed_row {
    const char *process, *pid, *swap_chain;
    double interval, cpu, gpu;
};

bool parser_add(struct parser *parser, const struct parsed_row *row);

#endif
