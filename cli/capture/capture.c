#include "cli/capture/capture.h"

#include <stdlib.h>
#include <string.h>

#include "cli/capture/gzip.h"
#include "cli/capture/parser.h"

#define COMPOSITOR "dwm.exe"

static bool parse(struct parser *parser)
{
    struct capture *capture = parser->capture;
    if (!(capture->spool = parser_open_spool(parser)))
        return false;
    const char *start = "";
    while (!*start) {
        if (!parser_next_line(parser))
            return parser_fail(parser, 0, "it is empty");
        start = skip_blanks(parser->lines.line.data);
    }
    if (!(*start == '{' ? capframex_parse(parser) : csv_parse(parser)))
        return false;
    for (size_t i = 0; i < capture->stream_count; i++)
        if (capture->streams[i].frames)
            return parser_rewind(parser, capture->spool);
    return parser_fail(parser, 0, "it holds no frames%s",
                       capture->cut_short ? ": it is cut short in its first row" : "");
}

struct capture *capture_read(FILE *file, const char *name, struct buffer *why)
{
    struct capture *capture = xcalloc(1, sizeof *capture);
    buffer_truncate(why, 0);
    FILE *unpacked = gzip_open(file);
    struct parser parser = {
        .capture = capture,
        /* In pieces, because JSON may be one line of any length. */
        .lines = {.file = unpacked ? unpacked : file,
                  .max_bytes = CAPTURE_MAX_ROW_BYTES,
                  .in_pieces = true},
        .name = name,
        .why = why,
        .generation = xcalloc(CAPTURE_MAX_STREAMS, sizeof *parser.generation),
    };
    bool parsed = parse(&parser);
    free(parser.generation);
    lines_free(&parser.lines);
    if (unpacked)
        fclose(unpacked);
    if (parsed)
        return capture;
    capture_free(capture);
    return NULL;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    for (size_t i = 0; i < capture->stream_count; i++) {
        free(capture->streams[i].process);
        free(capture->streams[i].pid);
        free(capture->streams[i].swap_chain);
    }
    if (capture->spool)
        fclose(capture->spool);
    free(capture);
}

static bool is_process(const char *process, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncasecmp(process, wanted, length) == 0 &&
           (!process[length] || strcasecmp(process + length, ".exe") == 0);
}

/* A spreadsheet may have turned 40 into 40.0. */
static bool is_pid(const char *pid, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(pid, wanted, length) == 0 && (!pid[length] || strchr(".,", pid[length]));
}

/* Versions of PresentMon differ in how they pad an address. */
static const char *significant_digits(const char *address)
{
    if (strncasecmp(address, "0x", 2) == 0)
        address += 2;
    return address + strspn(address, "0");
}

static bool matches(const struct capture_stream *stream, const struct capture_choice *choice)
{
    return stream->frames && (!choice->process || is_process(stream->process, choice->process)) &&
           (!choice->pid || is_pid(stream->pid, choice->pid)) &&
           (!choice->swap_chain || strcasecmp(significant_digits(stream->swap_chain),
                                              significant_digits(choice->swap_chain)) == 0);
}

static uint64_t merit(const struct capture_stream *stream)
{
    return stream->frames + (is_process(stream->process, COMPOSITOR) ? 0 : UINT64_MAX / 2);
}

const struct capture_stream *capture_choose(const struct capture *capture,
                                            const struct capture_choice *choice)
{
    const struct capture_stream *best = NULL;
    for (size_t i = 0; i < capture->stream_count; i++) {
        const struct capture_stream *stream = &capture->streams[i];
        if (matches(stream, choice) && (!best || merit(stream) > merit(best)))
            best = stream;
    }
    return best;
}

static bool are_known_and_equal(const char *a, const char *b)
{
    return *a && strcasecmp(a, b) == 0;
}

/* PresentMon writes an address of 0 for any process whose swap chain it does not know. */
static bool are_related(const struct capture_stream *a, const struct capture_stream *b)
{
    return are_known_and_equal(a->process, b->process) || are_known_and_equal(a->pid, b->pid) ||
           are_known_and_equal(significant_digits(a->swap_chain),
                               significant_digits(b->swap_chain));
}

struct omitted capture_related_rows(const struct capture *capture,
                                    const struct capture_stream *stream)
{
    struct omitted related = {0};
    for (size_t i = 0; i < capture->stream_count; i++) {
        const struct capture_stream *other = &capture->streams[i];
        if (other == stream || !are_related(other, stream))
            continue;
        if (!related.rows)
            related.first_line = other->first_line;
        related.rows += other->frames + other->generated;
    }
    return related;
}
