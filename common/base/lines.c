#include "common/base/lines.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Limits the trailing zeros: a power cut leaves few, and /dev/zero would never end. */
#define MAX_TRAILING_ZEROS (16 * MIB)

/* A byte or a UTF-16 code unit, or EOF. */
static inline int next_unit(struct lines *lines)
{
    int first = getc_unlocked(lines->file);
    if (!lines->utf16 || first == EOF)
        return first;
    int second = getc_unlocked(lines->file);
    if (second == EOF)
        return EOF;
    return strcmp(lines->utf16, "UTF-16LE") == 0 ? second << 8 | first : first << 8 | second;
}

/* No text in UTF-8 starts with either byte of UTF-16's BOM. */
static int detect_encoding(struct lines *lines)
{
    int first = getc_unlocked(lines->file);
    if (first != 0xff && first != 0xfe) {
        ungetc(first, lines->file);
        return 0;
    }
    lines->utf16 = first == 0xff ? "UTF-16LE" : "UTF-16BE";
    return getc_unlocked(lines->file) == (first ^ 1) ? 0 : -EILSEQ;
}

/* Adds to the line, UTF-16 as little-endian. Returns the last unit read. */
static int read_units(struct lines *lines)
{
    int unit = next_unit(lines);
    if (unit == '\n' && lines->after_cr)
        unit = next_unit(lines);
    uint8_t chunk[256];
    size_t size = 0;
    for (; unit > 0 && unit != '\n' && unit != '\r'; unit = next_unit(lines)) {
        chunk[size++] = (uint8_t)unit;
        if (lines->utf16)
            chunk[size++] = (uint8_t)(unit >> 8);
        /* Leave room for the second half of a surrogate pair, so that no piece ends inside one. */
        bool is_first_half = unit >= 0xd800 && unit < 0xdc00;
        if (size < sizeof chunk - (is_first_half ? 0 : 2))
            continue;
        buffer_add(&lines->line, chunk, size);
        size = 0;
        if (lines->line.size > lines->max_bytes)
            break;
    }
    buffer_add(&lines->line, chunk, size);
    return unit;
}

static int convert_to_utf8(struct buffer *line)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16LE");
    if ((intptr_t)converter == -1)
        return -ENOTSUP;
    size_t from_size = line->size, room = 2 * line->size;
    char *converted = xcalloc(room, 1), *from = line->data, *to = converted;
    int result = iconv(converter, &from, &from_size, &to, &room) == (size_t)-1 ? -EILSEQ : 0;
    buffer_truncate(line, 0);
    buffer_add(line, converted, (size_t)(to - converted));
    free(converted);
    iconv_close(converter);
    return result;
}

static bool only_zeros_follow(struct lines *lines)
{
    int unit = 0;
    for (size_t count = 0; unit == 0 && count < MAX_TRAILING_ZEROS; count++)
        unit = next_unit(lines);
    return unit == EOF;
}

int lines_next(struct lines *lines)
{
    struct buffer *line = &lines->line;
    buffer_truncate(line, 0);
    bool first = lines->number == 0;
    lines->number += !lines->continues;
    int error = first ? detect_encoding(lines) : 0;
    if (error)
        return error;

    int unit = read_units(lines);
    if (line->size > lines->max_bytes && !lines->in_pieces)
        return -E2BIG;
    if (unit == 0 && (first || !only_zeros_follow(lines)))
        return -EILSEQ;
    if (ferror(lines->file))
        return errno ? -errno : -EIO;
    lines->after_cr = unit == '\r';
    lines->ended = unit == '\n' || unit == '\r';
    lines->continues = unit > 0 && !lines->ended;

    if (lines->utf16 && (error = convert_to_utf8(line)))
        return error;
    /* On any line: files get joined with cat. */
    if (strncmp(line->data, BOM, strlen(BOM)) == 0) {
        memmove(line->data, line->data + strlen(BOM), line->size - strlen(BOM));
        buffer_truncate(line, line->size - strlen(BOM));
    }
    return lines->ended || line->size;
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->line);
}

static size_t blank_length(const char *text)
{
    if (*text == ' ' || *text == '\t')
        return 1;
    return text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1] ? 2 : 0;
}

char *skip_blanks(const char *text)
{
    for (size_t length; (length = blank_length(text));)
        text += length;
    return (char *)text;
}

char *trim_blanks(char *text)
{
    char *start = skip_blanks(text), *end = strchr(start, '\0');
    for (;;) {
        if (end > start && blank_length(end - 1) == 1)
            end -= 1;
        else if (end - start >= 2 && blank_length(end - 2) == 2)
            end -= 2;
        else
            break;
    }
    *end = '\0';
    return start;
}
