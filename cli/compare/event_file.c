#include "cli/compare/event_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/base/cli.h"
#include "common/base/buffer.h"
#include "common/events/row.h"

/* Far above an event's 32,000 bytes, to allow for indentation. */
#define MAX_EVENT_BYTES MIB

struct reader {
    gzFile file;
    unsigned long line;
    struct buffer object;
};

static int next_byte(struct reader *reader)
{
    int byte = gzgetc(reader->file);
    reader->line += byte == '\n';
    return byte;
}

/* Passes over what may stand between events, which includes each joined file's byte-order mark. */
static int next_start(struct reader *reader)
{
    int byte;
    do
        byte = next_byte(reader);
    while (byte > 0 && strchr(" \t\r\n,[]\xef\xbb\xbf", byte));
    return byte;
}

/* Reads to the brace that closes the one just read. Returns NULL, or why there is none. */
static const char *read_object(struct reader *reader)
{
    buffer_truncate(&reader->object, 0);
    buffer_add_text(&reader->object, "{");
    bool quoted = false, escaped = false;
    for (unsigned depth = 1; depth > 0;) {
        int byte = next_byte(reader);
        if (byte < 0 || (quoted && byte == '\n'))
            return "it is cut short";
        if (reader->object.size >= MAX_EVENT_BYTES)
            return "it does not end within 1 MiB";
        buffer_add(&reader->object, &(char){(char)byte}, 1);
        if (byte == '"' && !escaped)
            quoted = !quoted;
        escaped = byte == '\\' && !escaped;
        if (!quoted && (byte == '{' || byte == '}'))
            depth = byte == '{' ? depth + 1 : depth - 1;
    }
    return NULL;
}

/* Reads the event that starts with `first_byte`. Returns NULL with the cause in `why`. */
static cJSON *read_row(struct reader *reader, int first_byte, const char **why)
{
    if (first_byte == 0 || first_byte >= 0xfe)
        *why = "it is binary or UTF-16, not UTF-8";
    else if (first_byte != '{')
        *why = "it is no JSON object";
    else
        *why = read_object(reader);
    return *why ? NULL : row_parse(reader->object.data, reader->object.size, why);
}

int event_file_each(const char *path, int (*visit)(void *context, const cJSON *row), void *context)
{
    struct reader reader = {.line = 1};
    reader.file = strcmp(path, "-") != 0 ? gzopen(path, "rbe") : gzdopen(dup(STDIN_FILENO), "rb");
    if (!reader.file)
        return cli_fail("cannot read %s: %s", path, strerror(errno));

    int status = EXIT_DONE;
    for (int byte; status == EXIT_DONE && (byte = next_start(&reader)) >= 0;) {
        unsigned long line = reader.line;
        const char *why;
        cJSON *row = read_row(&reader, byte, &why);
        if (!row)
            status = cli_fail("%s, line %lu: not an event from 'hiccup events --json': %s", path,
                              line, why);
        else if (visit(context, row) != EXIT_DONE)
            status = cli_fail("that is in %s, line %lu", path, line);
        cJSON_Delete(row);
    }

    int error = Z_OK;
    const char *message = gzerror(reader.file, &error);
    if (error != Z_OK)
        status = cli_fail("cannot read %s", message);
    gzclose(reader.file);
    buffer_free(&reader.object);
    return status;
}
