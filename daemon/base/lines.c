#include "daemon/base/lines.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* A power cut loses no more than the last few seconds of writes; /dev/zero never ends. */
#define MAX_TRAILING_ZEROS (16 * MIB)

/* A byte or a UTF-16 code unit, or EOF. */
static int next_unit(struct lines *lines)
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

static void add_unit(struct lines *lines, int unit)
{
    struct buffer *line = &lines->line;
    if (lines->utf16)
        buffer_add(line, (uint8_t[]){(uint8_t)unit, (uint8_t)(unit >> 8)}, 2);
    else if (line->capacity - line->size < 2)
        buffer_add(line, &(uint8_t){(uint8_t)unit}, 1);
    else /* a call for each byte would take most of the time */
        memcpy(line->data + line->size++, (uint8_t[]){(uint8_t)unit, 0}, 2);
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
    buffer_add_text(line, "");
    buffer_truncate(line, 0);
    bool first = ++lines->number == 1;
    int error = first ? detect_encoding(lines) : 0;
    if (error)
        return error;

    int unit = next_unit(lines);
    if (unit == '\n' && lines->after_cr)
        unit = next_unit(lines);
    for (size_t length = 0; unit > 0 && unit != '\n' && unit != '\r'; unit = next_unit(lines)) {
        if (++length > lines->max_bytes)
            return -E2BIG;
        add_unit(lines, unit);
    }
    if (unit == 0 && (first || !only_zeros_follow(lines)))
        return -EILSEQ;
    if (ferror(lines->file))
        return errno ? -errno : -EIO;
    lines->after_cr = unit == '\r';
    lines->ended = unit > 0;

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
    char *start = skip_blanks(text), *end = start;
    for (char *next = start; *next; next = skip_blanks(end))
        end = next + 1;
    *end = '\0';
    return start;
}
