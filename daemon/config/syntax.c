/*
 * inih's limits are fixed when a distribution builds it: 200 bytes a line, 50 a section's name, and
 * an indented line continues the one above. So it is handed each line unindented and cut to fit,
 * and the value and the section's name are taken from the whole line.
 */
#include "daemon/config/syntax.h"

#include <ini.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/lines.h"
#include "common/base/text.h"
#include "proto/session.h"

struct reader {
    struct document *document;
    struct lines lines;
    char *pending; /* the line with inih, until it calls back */
    enum {
        BEFORE_SECTIONS,
        IN_SECTION,
        IN_FAULTY_SECTION
    } place;
    enum config_section section;
    const char *app;
};

#define FAULT(reader, ...) \
    document_fault((reader)->document, (unsigned)(reader)->lines.number, __VA_ARGS__)

void document_fault(struct document *document, unsigned line, const char *format, ...)
{
    struct fault *faults = document->faults;
    size_t at = 0;
    while (at < document->fault_count && faults[at].line < line)
        at++;
    if (at == MAX_FAULTS || (at < document->fault_count && faults[at].line == line))
        return;
    if (document->fault_count == MAX_FAULTS)
        free(faults[--document->fault_count].cause);
    memmove(faults + at + 1, faults + at, (document->fault_count++ - at) * sizeof *faults);

    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    faults[at] = (struct fault){line, text_printable(cause)};
}

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';' || strncmp(text, "//", 2) == 0;
}

static bool is_spent(const char *rest)
{
    rest = skip_blanks(rest);
    return !*rest || is_comment(rest);
}

/* Cuts `text` down to what its quotes hold. It stays whole without any; NULL if one is open. */
static char *unquote(char *text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"“", "”"}, {"„", "“"}, {"‘", "’"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *open = pairs[i][0], *close = pairs[i][1];
        if (strncmp(text, open, strlen(open)) != 0)
            continue;
        char *inside = text + strlen(open), *end = strstr(inside, close);
        while (end && !is_spent(end + strlen(close)))
            end = strstr(end + 1, close);
        if (!end)
            return NULL;
        *end = '\0';
        return inside;
    }
    return text;
}

/* In free text, only a mark after a blank starts a comment: URLs and keys may hold # and ; too. */
static char *cut_value(char *text, bool is_text)
{
    char *start = skip_blanks(text), *inside = unquote(start);
    if (inside != start)
        return inside && !is_text ? trim_blanks(inside) : inside;
    for (char *next = text; *next; next++) {
        char *mark = skip_blanks(next);
        if ((mark > next || !is_text) && is_comment(mark)) {
            *next = '\0';
            break;
        }
        next = mark > next ? mark - 1 : next;
    }
    return trim_blanks(text);
}

static bool enter_app(struct reader *reader, const char *name)
{
    struct document *document = reader->document;
    if (!name || !*name || strlen(name) >= PROTO_NAME_SIZE) {
        FAULT(reader, "a game's section is [app:NAME], with a name of 1 to %d bytes",
              PROTO_NAME_SIZE - 1);
        return false;
    }
    size_t i = 0;
    while (i < document->app_count && strcmp(document->apps[i], name) != 0)
        i++;
    if (i == CONFIG_MAX_APPS) {
        FAULT(reader, "at most %d games can have a section", CONFIG_MAX_APPS);
        return false;
    }
    if (i == document->app_count)
        document->apps[document->app_count++] = xstrdup(name);
    reader->section = SECTION_APP;
    reader->app = document->apps[i];
    return true;
}

static bool enter_section(struct reader *reader, char *line)
{
    char *end = strchr(line, ']');
    while (end && !is_spent(end + 1))
        end = strchr(end + 1, ']');
    if (!end) {
        FAULT(reader, "a section's line must end with ]");
        return false;
    }
    *end = '\0';
    char *name = trim_blanks(line + 1);
    if (strncasecmp(name, "app", 3) == 0 && *skip_blanks(name + 3) == ':')
        return enter_app(reader, unquote(skip_blanks(strchr(name, ':') + 1)));

    size_t edits;
    reader->section = nearest_section(name, &edits);
    reader->app = NULL;
    if (edits)
        FAULT(reader, "unknown section [%.40s]; did you mean [%s]?", name,
              config_section_names[reader->section]);
    return !edits;
}

/* A pasted secret with = or : in it parses as a key, so only what reads like a key is repeated. */
static void fault_unknown_key(struct reader *reader, const char *name, const char *value,
                              const struct config_key *nearest, size_t edits)
{
    bool is_words = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")] && strlen(name) <= 24;
    if (edits <= 2 || (is_words && *value == '=' && value[1] && value[1] != '='))
        FAULT(reader, "unknown key \"%s\"; did you mean %s?", name, nearest->name);
    else
        FAULT(reader, "unknown key; did you mean %s?", nearest->name);
}

static int take_setting(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct reader *reader = context;
    struct document *document = reader->document;
    if (!name || !value || !*name || !reader->pending)
        return 1;
    char *line = reader->pending, *separator = strpbrk(line + strlen(name), "=:");
    reader->pending = NULL;
    if (reader->place == IN_FAULTY_SECTION)
        return 1;

    size_t edits;
    char *copy = xstrdup(name), *typed = trim_blanks(copy), *text;
    const struct config_key *key = nearest_key(typed, &edits);
    if (edits) {
        fault_unknown_key(reader, typed, separator, key, edits);
    } else if (reader->place == BEFORE_SECTIONS || !key_fits_section(key, reader->section)) {
        FAULT(reader, "%s belongs under [%s]", key->name, config_section_names[key->section]);
    } else if (!(text = cut_value(separator + 1, key->type->is_text))) {
        FAULT(reader, "%s starts with a quote but does not end with one", key->name);
    } else {
        document->settings =
            xreallocarray(document->settings, document->setting_count + 1, sizeof(struct setting));
        document->settings[document->setting_count++] =
            (struct setting){key, reader->app, xstrdup(text), (unsigned)reader->lines.number};
    }
    free(copy);
    return 1;
}

/* NULL at the end, and after a fault that ends the reading. */
static char *next_line(struct reader *reader)
{
    int result = lines_next(&reader->lines);
    if (result == -E2BIG)
        FAULT(reader, "the line is longer than %d bytes", CONFIG_MAX_LINE_BYTES);
    else if (result == -EILSEQ)
        FAULT(reader, "this is not a text file");
    else if (result < 0)
        document_fault(reader->document, 0, "cannot read it: %s", strerror(-result));
    else if (result && reader->lines.number > CONFIG_MAX_LINES)
        FAULT(reader, "the file has more than %d lines", CONFIG_MAX_LINES);
    else if (result)
        return trim_blanks(reader->lines.line.data);
    return NULL;
}

static char *feed_inih(char *out, int size, void *context)
{
    struct reader *reader = context;
    if (reader->pending)
        FAULT(reader, "expected key = value, a [section] or a # comment");
    reader->pending = NULL;

    for (char *line; (line = next_line(reader));) {
        /* inih would skip these two as well, and so start its key elsewhere. */
        line += strspn(line, " \t\f\v");
        if (*line == '[') {
            reader->place = enter_section(reader, line) ? IN_SECTION : IN_FAULTY_SECTION;
        } else if (!is_spent(line)) {
            reader->pending = line;
            snprintf(out, (size_t)size, "%.*s\n", size - 3, line);
            return out;
        }
    }
    return NULL;
}

void document_read(struct document *document, FILE *file)
{
    struct reader reader = {
        .document = document,
        .lines = {.file = file, .max_bytes = CONFIG_MAX_LINE_BYTES},
    };
    /* It names only the first line that it cannot parse; feed_inih notices each. */
    if (ini_parse_stream(feed_inih, &reader, take_setting, &reader) < 0)
        document_fault(document, 0, "cannot read it: %s", strerror(ENOMEM));
    lines_free(&reader.lines);
}

bool document_close(struct document *document, struct buffer *errors)
{
    char *path = text_printable(document->path);
    for (size_t i = 0; i < document->fault_count; i++) {
        const struct fault *fault = &document->faults[i];
        if (fault->line)
            buffer_printf(errors, "%s:%u: %s\n", path, fault->line, fault->cause);
        else
            buffer_printf(errors, "%s: %s\n", path, fault->cause);
        free(fault->cause);
    }
    free(path);
    for (size_t i = 0; i < document->setting_count; i++)
        free(document->settings[i].value);
    free(document->settings);
    for (size_t i = 0; i < document->app_count; i++)
        free(document->apps[i]);
    return !document->fault_count;
}
