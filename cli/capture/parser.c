#include "cli/capture/parser.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/output.h"
#include "cli/capture/gzip.h"
#include "proto/session.h"

bool parser_fail(struct parser *parser, uint64_t line, const char *format, ...)
{
    if (parser_failed(parser))
        return false;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (line)
        buffer_printf(parser->why, "%s:%ju: %s", parser->name, (uintmax_t)line, cause);
    else
        buffer_printf(parser->why, "%s: %s", parser->name, cause);
    return false;
}

bool parser_next_line(struct parser *parser)
{
    struct lines *lines = &parser->lines;
    int result = lines_next(lines);
    if (result == -EILSEQ && parser->capture->format)
        parser_fail(parser, lines->number, "the file is damaged: this line is not text");
    else if (result == -EILSEQ)
        parser_fail(parser, 0,
                    "this is not text; unpack an archive first, or save a spreadsheet as CSV");
    else if (result == -E2BIG)
        parser_fail(parser, lines->number, "the line is longer than %zu MiB",
                    lines->max_bytes / MIB);
    else if (result == -GZIP_DAMAGED)
        parser_fail(parser, 0, "its gzip data is cut short or damaged");
    else if (result < 0)
        parser_fail(parser, 0, "cannot read it: %s", strerror(-result));
    return result > 0;
}

static bool fail_to_spool(struct parser *parser)
{
    return parser_fail(parser, 0, "cannot keep its frames in a temporary file: %s; set TMPDIR",
                       strerror(errno));
}

FILE *parser_open_spool(struct parser *parser)
{
    FILE *spool = temporary_file();
    if (!spool)
        fail_to_spool(parser);
    return spool;
}

bool parser_write(struct parser *parser, FILE *spool, const void *record, size_t size)
{
    return fwrite(record, size, 1, spool) == 1 || fail_to_spool(parser);
}

bool parser_rewind(struct parser *parser, FILE *spool)
{
    return fseek(spool, 0, SEEK_SET) == 0 || fail_to_spool(parser);
}

bool parser_read(struct parser *parser, FILE *spool, void *record, size_t size)
{
    return fread(record, size, 1, spool) == 1 || (ferror(spool) && fail_to_spool(parser));
}

bool parser_leave_out(struct parser *parser, uint64_t line, enum omission omission)
{
    struct omitted *omitted = &parser->capture->omitted[omission];
    omitted->first_line = omitted->rows++ ? min_u64(omitted->first_line, line) : line;
    return true;
}

static bool is_stream_of(const struct capture_stream *stream, const struct parsed_row *row)
{
    /* PresentMon may learn a process's name late, so compare names only if there is no pid. */
    return strcmp(stream->pid, row->pid) == 0 && strcmp(stream->swap_chain, row->swap_chain) == 0 &&
           (*row->pid || strcmp(stream->process, row->process) == 0);
}

static bool is_nameless(const char *process)
{
    return !*process || *process == '<'; /* <error>, <unknown> */
}

/* Adds the stream if it is new. NULL after a failure. */
static struct capture_stream *stream_of(struct parser *parser, const struct parsed_row *row)
{
    struct capture *capture = parser->capture;
    size_t index = 0;
    while (index < capture->stream_count && !is_stream_of(&capture->streams[index], row))
        index++;
    if (index == CAPTURE_MAX_STREAMS) {
        parser_fail(parser, row->line, "it has more than %d streams", CAPTURE_MAX_STREAMS);
        return NULL;
    }

    struct capture_stream *stream = &capture->streams[index];
    if (index == capture->stream_count) {
        capture->stream_count++;
        stream->first_line = row->line;
        stream->pid = xstrdup(row->pid);
        stream->swap_chain = xstrdup(row->swap_chain);
    }
    if (!stream->process || (!*stream->process && !is_nameless(row->process))) {
        free(stream->process);
        stream->process = xstrdup(is_nameless(row->process) && *row->pid ? "" : row->process);
    }
    return stream;
}

static uint64_t to_ns(double ms)
{
    double ns = ms * 1e6;
    return ns >= 0 && ns <= (double)PROTO_MAX_TIME_NS ? (uint64_t)llround(ns) : CAPTURE_UNKNOWN;
}

bool parser_add(struct parser *parser, struct parsed_row row)
{
    if (!row.generated && to_ns(row.interval_ms) == CAPTURE_UNKNOWN)
        return parser_leave_out(parser, row.line, OMISSION_NO_TIME);
    struct capture_stream *stream = stream_of(parser, &row);
    if (!stream)
        return false;
    uint32_t index = (uint32_t)(stream - parser->capture->streams);
    generation_resolve(&parser->generation[index], &row);

    bool was_displayed = row.fate != FATE_DROPPED && row.displayed_ms > 0;
    struct capture_row spooled = {
        .presented_ns = to_ns(row.interval_ms),
        .displayed_ns = was_displayed ? to_ns(row.displayed_ms) : CAPTURE_UNKNOWN,
        .cpu_ns = to_ns(row.cpu_ms),
        .gpu_ns = to_ns(row.gpu_ms),
        .stream = index,
        .fate = row.fate,
    };
    /* With its generated frames, the interval may have passed the limit. */
    if (!row.generated && spooled.presented_ns == CAPTURE_UNKNOWN)
        return parser_leave_out(parser, row.line, OMISSION_NO_TIME);
    stream->frames += !row.generated;
    stream->generated += row.generated;
    stream->has_cpu |= row.cpu_ms > 0;
    stream->has_gpu |= row.gpu_ms > 0;
    stream->has_displayed |= spooled.displayed_ns != CAPTURE_UNKNOWN;
    return parser_write(parser, parser->capture->spool, &spooled, sizeof spooled);
}
