#include "common/config/syntax.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/lines.h"
#include "common/base/text.h"
#include "proto/session.h"

#define MAX_QUOTED_BYTES 16

struct reader {
    const struct config_schema *schema;
    struct document *document;
    struct lines lines;
    enum {
        BEFORE_SECTIONS,
        IN_SECTION,
        IN_BAD_SECTION
    } place;
    unsigned section;
    const char *app;
};

#define LINE_ERROR(reader, ...) \
    document_error((reader)->document, (unsigned)(reader)->lines.number, __VA_ARGS__)

void document_error(struct document *document, unsigned line, const char *format, ...)
{
    struct line_error *errors = document->errors;
    size_t at = 0;
    while (at < document->error_count && errors[at].line < line)
        at++;
    if (at == MAX_ERRORS || (at < document->error_count && errors[at].line == line))
        return;
    if (document->error_count == MAX_ERRORS)
        free(errors[--document->error_count].cause);
    memmove(errors + at + 1, errors + at, (document->error_count++ - at) * sizeof *errors);

    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    errors[at] = (struct line_error){line, text_printable(cause)};
}

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';' || strncmp(text, "//", 2) == 0;
}

static bool is_blank_or_comment(const char *rest)
{
    rest = skip_blanks(rest);
    return !*rest || is_comment(rest);
}

/* Strips quotes in place. Returns `text` if it has none, and NULL if one is not closed. */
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
        while (end && !is_blank_or_comment(end + strlen(close)))
            end = strstr(end + 1, close);
        if (!end)
            return NULL;
        *end = '\0';
        return inside;
    }
    return text;
}

/* Strips quotes or a comment. In free text a comment must follow a blank: URLs may hold # or ;. */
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
        LINE_ERROR(reader, "a game's section is [app:NAME], with a name of 1 to %d bytes",
                   PROTO_NAME_SIZE - 1);
        return false;
    }
    size_t i = 0;
    while (i < document->app_count && strcmp(document->apps[i], name) != 0)
        i++;
    if (i == CONFIG_MAX_APPS) {
        LINE_ERROR(reader, "at most %d games can have a section", CONFIG_MAX_APPS);
        return false;
    }
    if (i == document->app_count)
        document->apps[document->app_count++] = xstrdup(name);
    reader->section = reader->schema->section_count;
    reader->app = document->apps[i];
    return true;
}

static bool enter_section(struct reader *reader, char *line)
{
    char *end = strchr(line, ']');
    while (end && !is_blank_or_comment(end + 1))
        end = strchr(end + 1, ']');
    if (!end) {
        LINE_ERROR(reader, "a section's line must end with ]");
        return false;
    }
    *end = '\0';
    char *name = trim_blanks(line + 1);
    if (reader->schema->fits_section && strncasecmp(name, "app", 3) == 0 &&
        *skip_blanks(name + 3) == ':')
        return enter_app(reader, unquote(skip_blanks(strchr(name, ':') + 1)));

    size_t edits;
    reader->section = nearest_section(reader->schema, name, &edits);
    reader->app = NULL;
    if (edits)
        LINE_ERROR(reader, "unknown section [%.40s]; did you mean [%s]?", name,
                   reader->schema->section_names[reader->section]);
    return !edits;
}

/*
 * A pasted secret that contains = or : parses as a key. So the message quotes the name only if it
 * is close to a known key, or if the line looks like an ordinary assignment.
 */
static void report_unknown_key(struct reader *reader, const char *name, bool is_assignment,
                               const struct config_key *nearest, size_t edits)
{
    bool is_words = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")] && strlen(name) <= 24;
    if (edits <= 2 || (is_words && is_assignment))
        LINE_ERROR(reader, "unknown key \"%s\"; did you mean %s?", name, nearest->name);
    else
        LINE_ERROR(reader, "unknown key; did you mean %s?", nearest->name);
}

/* Returns the = or : that ends the key, or NULL if a ; comment or the line's end comes first. */
static char *find_separator(char *line)
{
    for (; *line && !(isspace((unsigned char)*line) && line[1] == ';'); line++)
        if (*line == '=' || *line == ':')
            return line;
    return NULL;
}

static bool fits_section(const struct reader *reader, const struct config_key *key)
{
    return reader->schema->fits_section ? reader->schema->fits_section(key, reader->section)
                                        : key->section == reader->section;
}

static void read_setting(struct reader *reader, char *line)
{
    struct document *document = reader->document;
    char *separator = find_separator(line), *text;
    if (!separator || separator == line) {
        LINE_ERROR(reader, "expected key = value, a [section] or a # comment");
        return;
    }
    if (reader->place == IN_BAD_SECTION)
        return;

    bool is_assignment = *separator == '=' && separator[1] && separator[1] != '=';
    char *name_end = separator;
    while (isspace((unsigned char)name_end[-1]))
        name_end--;
    *name_end = '\0';
    const char *name = trim_blanks(line);
    size_t edits;
    const struct config_key *key = nearest_key(reader->schema, name, &edits);
    if (edits) {
        report_unknown_key(reader, name, is_assignment, key, edits);
    } else if (reader->place == BEFORE_SECTIONS || !fits_section(reader, key)) {
        LINE_ERROR(reader, "%s belongs under [%s]", key->name,
                   reader->schema->section_names[key->section]);
    } else if (!(text = cut_value(separator + 1, key->type->is_text))) {
        LINE_ERROR(reader, "%s starts with a quote but does not end with one", key->name);
    } else {
        document->settings =
            xreallocarray(document->settings, document->setting_count + 1, sizeof(struct setting));
        document->settings[document->setting_count++] =
            (struct setting){key, reader->app, xstrdup(text), (unsigned)reader->lines.number};
    }
}

/* Returns NULL at the end of the file, and after an error that stops the reading. */
static char *next_line(struct reader *reader)
{
    int result = lines_next(&reader->lines);
    if (result == -E2BIG)
        LINE_ERROR(reader, "the line is longer than %d bytes", CONFIG_MAX_LINE_BYTES);
    else if (result == -EILSEQ)
        LINE_ERROR(reader, "this is not a text file");
    else if (result < 0)
        document_error(reader->document, 0, "cannot read it: %s", strerror(-result));
    else if (result && reader->lines.number > CONFIG_MAX_LINES)
        LINE_ERROR(reader, "the file has more than %d lines", CONFIG_MAX_LINES);
    else if (result)
        return trim_blanks(reader->lines.line.data);
    return NULL;
}

void document_read(struct document *document, FILE *file)
{
    struct reader reader = {
        .schema = document->schema,
        .document = document,
        .lines = {.file = file, .max_bytes = CONFIG_MAX_LINE_BYTES},
    };
    for (char *line; (line = next_line(&reader));) {
        while (isspace((unsigned char)*line))
            line++;
        if (*line == '[')
            reader.place = enter_section(&reader, line) ? IN_SECTION : IN_BAD_SECTION;
        else if (!is_blank_or_comment(line))
            read_setting(&reader, line);
    }
    lines_free(&reader.lines);
}

char *config_resolve_path(const char *config_path, const char *path)
{
    const char *home = getenv("HOME"), *last_slash = strrchr(config_path, '/');
    if (strncmp(path, "~/", 2) == 0 && home && *home == '/')
        return xprintf("%s%s", home, path + 1);
    if (!*path || *path == '/' || !last_slash)
        return xstrdup(path);
    return xprintf("%.*s/%s", (int)(last_slash - config_path), config_path, path);
}

void document_parse(struct document *document, const struct setting *setting, const char *text,
                    void *field)
{
    const struct config_key *key = setting->key;
    struct buffer why = {0};
    if (!key->type->parse(key, text, field, &why)) {
        /* Quote only a short value: a longer one may be a secret pasted on the wrong line. */
        if (key->type->is_text || strlen(text) > MAX_QUOTED_BYTES || strpbrk(text, "=:"))
            document_error(document, setting->line, "%s %s", key->name, why.data);
        else
            document_error(document, setting->line, "%s \"%s\" %s", key->name, text, why.data);
    }
    buffer_free(&why);
}

bool document_close(struct document *document, struct buffer *errors)
{
    char *path = text_printable(document->path);
    for (size_t i = 0; i < document->error_count; i++) {
        const struct line_error *error = &document->errors[i];
        if (error->line)
            buffer_printf(errors, "%s:%u: %s\n", path, error->line, error->cause);
        else
            buffer_printf(errors, "%s: %s\n", path, error->cause);
        free(error->cause);
    }
    free(path);
    for (size_t i = 0; i < document->setting_count; i++)
        free(document->settings[i].value);
    free(document->settings);
    for (size_t i = 0; i < document->app_count; i++)
        free(document->apps[i]);
    return !document->error_count;
}
