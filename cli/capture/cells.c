#include "cli/capture/cells.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/lines.h"

#define DIGITS "0123456789"

/* Unquotes the cell at `from` in place. Returns what follows its closing quote, or NULL. */
static char *unquote(char *from, char **to)
{
    for (from++; *from; from++) {
        if (*from == '"' && *++from != '"')
            return from;
        *(*to)++ = *from;
    }
    return NULL;
}

bool cells_split(struct cells *cells, const char *row, char delimiter)
{
    buffer_truncate(&cells->text, 0);
    buffer_add_text(&cells->text, row);
    cells->count = 0;
    for (char *from = cells->text.data;; from++) {
        from += strspn(from, " ");
        char *cell = from, *to = from;
        if (*from == '"' && !(from = unquote(from, &to)))
            return false;
        while (*from && *from != delimiter)
            *to++ = *from++;
        bool last = !*from;
        *to = '\0';
        if (cells->count == cells->capacity) {
            cells->capacity = 2 * cells->capacity + 32;
            cells->at = xreallocarray(cells->at, cells->capacity, sizeof *cells->at);
        }
        cells->at[cells->count++] = trim_blanks(cell);
        if (last)
            return true;
    }
}

const char *cells_get(const struct cells *cells, size_t index)
{
    return index < cells->count ? cells->at[index] : "";
}

void cells_free(struct cells *cells)
{
    free(cells->at);
    buffer_free(&cells->text);
}

bool cell_is_error(const char *cell)
{
    if (strncmp(cell, "Err:", strlen("Err:")) == 0)
        return true;
    if (cell[0] != '#' || !cell[1])
        return false;
    /* The names differ by language, but all are one word in capitals. */
    if (isdigit((unsigned char)cell[1]))
        return false;
    for (; *cell; cell++)
        if (islower((unsigned char)*cell) || *cell == ' ')
            return false;
    return true;
}

static bool is_unknown(const char *cell)
{
    static const char *const spellings[] = {
        "", "-", "NA", "N/A", "null", "nan", "-nan", "inf", "-inf", "-nan(ind)", "Infinity",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(cell, spellings[i]) == 0)
            return true;
    return false;
}

/* The length of the separator at `text` if three digits follow it, as in 1,326.5 or 1 326,5. */
static size_t thousands_separator(const char *text)
{
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        size_t length = strlen(separators[i]);
        if (strncmp(text, separators[i], length) == 0)
            return strspn(text + length, DIGITS) == 3 ? length : 0;
    }
    return 0;
}

/* The decimal mark is the last point or comma, unless that character occurs more than once. */
static const char *decimal_mark(const char *cell)
{
    const char *point = strrchr(cell, '.'), *comma = strrchr(cell, ',');
    const char *last = !comma || (point && point > comma) ? point : comma;
    return last && strchr(cell, *last) == last ? last : NULL;
}

bool cell_number(const char *cell, struct cell_number *out)
{
    *out = (struct cell_number){.value = NAN};
    if (cell_is_error(cell))
        return true;
    if (!strpbrk(cell, DIGITS))
        return is_unknown(cell);

    char plain[64], *end;
    size_t length = 0;
    for (const char *mark = decimal_mark(cell), *next = cell; *next; next++) {
        if (length == sizeof plain - 1)
            return false;
        size_t separator;
        if (strchr(DIGITS "+-eE", *next)) {
            plain[length++] = *next;
        } else if (next == mark) {
            plain[length++] = '.';
            out->mark = *mark;
            out->decimals = strspn(mark + 1, DIGITS);
        } else if (length && !out->mark && (separator = thousands_separator(next))) {
            next += separator - 1;
        } else {
            return false;
        }
    }
    plain[length] = '\0';
    const char *exponent = strpbrk(plain, "eE");
    out->exponent = exponent ? (int)strtol(exponent + 1, NULL, 10) : 0;
    out->value = strtod(plain, &end);
    return !*end;
}
