#include "cli/capture/capture.h"

#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/capture/parser.h"
#include "proto/session.h"

#define COMPOSITOR "dwm.exe"

struct spooled {
    uint64_t stream;
    double interval, cpu, gpu;
};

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
        parser_fail(parser, lines->number, "the line is longer than %zu KiB",
                    lines->max_bytes / KIB);
    else if (result < 0)
        parser_fail(parser, 0, "cannot read it: %s", strerror(-result));
    return result > 0;
}

static bool fail_to_spool(struct parser *parser)
{
    return parser_fail(parser, 0, "cannot keep its frames in a temporary file: %s; set TMPDIR",
                       strerror(errno));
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

bool parser_add(struct parser *parser, const struct parsed_row *row)
{
    struct capture *capture = parser->capture;
    if (!(row->interval >= 0)) {
        capture->rows_skipped++;
        return true;
    }
    size_t index = 0;
    while (index < capture->stream_count && !is_stream_of(&capture->streams[index], row))
        index++;
    if (index == CAPTURE_MAX_STREAMS)
        return parser_fail(parser, parser->lines.number, "it has more than %d streams",
                           CAPTURE_MAX_STREAMS);

    struct capture_stream *stream = &capture->streams[index];
    if (index == capture->stream_count) {
        capture->stream_count++;
        stream->pid = xstrdup(row->pid);
        stream->swap_chain = xstrdup(row->swap_chain);
    }
    if (!stream->process || (!*stream->process && !is_nameless(row->process))) {
        free(stream->process);
        stream->process = xstrdup(is_nameless(row->process) && *row->pid ? "" : row->process);
    }
    struct spooled spooled = {index, row->interval, row->cpu, row->gpu};
    return fwrite(&spooled, sizeof spooled, 1, capture->spool) == 1 || fail_to_spool(parser);
}

static uint64_t to_ns(const struct capture *capture, double time)
{
    double ns = time * capture->ns_per_unit;
    return ns >= 0 && ns <= (double)PROTO_MAX_TIME_NS ? (uint64_t)llround(ns) : CAPTURE_UNKNOWN;
}

/* Runs after parsing, because which times are in range depends on the capture's unit. */
static bool count_frames(struct parser *parser)
{
    struct capture *capture = parser->capture;
    if (fseek(capture->spool, 0, SEEK_SET) != 0)
        return fail_to_spool(parser);
    bool any = false;
    for (struct spooled row; fread(&row, sizeof row, 1, capture->spool) == 1;) {
        if (to_ns(capture, row.interval) == CAPTURE_UNKNOWN) {
            capture->rows_skipped++;
            continue;
        }
        struct capture_stream *stream = &capture->streams[row.stream];
        stream->frames++;
        stream->has_cpu |= row.cpu > 0;
        stream->has_gpu |= row.gpu > 0;
        any = true;
    }
    if (ferror(capture->spool))
        return fail_to_spool(parser);
    return any || parser_fail(parser, 0, "it holds no frames%s",
                              capture->cut_short ? ": it is cut short in its first row" : "");
}

/* tmpfile() ignores TMPDIR. */
static FILE *open_spool(void)
{
    const char *folder = getenv("TMPDIR");
    char *path = xprintf("%s/hiccup-replay-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

static bool parse(struct parser *parser)
{
    if (!(parser->capture->spool = open_spool()))
        return fail_to_spool(parser);
    const char *start = "";
    while (!*start) {
        if (!parser_next_line(parser))
            return parser_fail(parser, 0, "it is empty");
        start = skip_blanks(parser->lines.line.data);
    }
    return (*start == '{' ? capframex_parse(parser) : csv_parse(parser)) && count_frames(parser);
}

struct capture *capture_read(FILE *file, const char *name, struct buffer *why)
{
    struct capture *capture = xcalloc(1, sizeof *capture);
    capture->ns_per_unit = NS_PER_MS;
    buffer_truncate(why, 0);
    struct parser parser = {
        capture, {.file = file, .max_bytes = CAPTURE_MAX_JSON_BYTES}, name, why};
    bool parsed = parse(&parser);
    lines_free(&parser.lines);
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

int capture_each(const struct capture *capture, const struct capture_stream *stream,
                 int (*visit)(void *context, const struct capture_frame *frame), void *context)
{
    if (fseek(capture->spool, 0, SEEK_SET) != 0)
        return -errno;
    int result = 0;
    for (struct spooled row; !result && fread(&row, sizeof row, 1, capture->spool) == 1;) {
        if (&capture->streams[row.stream] != stream)
            continue;
        struct capture_frame frame = {
            .interval_ns = to_ns(capture, row.interval),
            .cpu_ns = stream->has_cpu ? to_ns(capture, row.cpu) : CAPTURE_UNKNOWN,
            .gpu_ns = stream->has_gpu ? to_ns(capture, row.gpu) : CAPTURE_UNKNOWN,
        };
        if (frame.interval_ns != CAPTURE_UNKNOWN)
            result = visit(context, &frame);
    }
    return ferror(capture->spool) ? -EIO : result;
}
