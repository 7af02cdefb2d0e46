#include "server/collect/scan.h"

#include <string.h>

/* As for cJSON, which counts every control character. */
static bool is_space(char letter)
{
    return (unsigned char)letter <= ' ';
}

static void advance(struct span *rest, size_t size)
{
    rest->text += size;
    rest->size -= size;
}

static void skip_spaces(struct span *rest)
{
    while (rest->size && is_space(*rest->text))
        advance(rest, 1);
}

static bool take(struct span *rest, char letter)
{
    skip_spaces(rest);
    if (!rest->size || *rest->text != letter)
        return false;
    advance(rest, 1);
    return true;
}

/* Returns the index of the quote that closes the one at `at`, or the size. */
static size_t find_closing_quote(const struct span *rest, size_t at)
{
    for (;;) {
        const char *quote = memchr(rest->text + at + 1, '"', rest->size - at - 1);
        if (!quote)
            return rest->size;
        /* An odd number of backslashes escapes it. The opening quote ends any run of them. */
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\')
            backslashes++;
        at = (size_t)(quote - rest->text);
        if (backslashes % 2 == 0)
            return at;
    }
}

bool scan_value(struct span *rest, struct span *value)
{
    skip_spaces(rest);
    size_t at = 0, depth = 0, deepest = 0;
    for (; at < rest->size; at++) {
        char letter = rest->text[at];
        bool closes = letter == '}' || letter == ']';
        if (!depth && (closes || letter == ',' || letter == ':' || is_space(letter)))
            break;
        if (letter == '"')
            at = find_closing_quote(rest, at);
        else if (letter == '{' || letter == '[')
            deepest = (size_t)max_u64(deepest, ++depth);
        else if (closes)
            depth--;
    }
    if (!at || at > rest->size || depth)
        return false;
    *value = (struct span){rest->text, at, deepest};
    advance(rest, at);
    return true;
}

struct scanner scan_open(struct span text, char opener)
{
    struct scanner scanner = {.rest = text, .closer = opener == '{' ? '}' : ']'};
    scanner.failed = !take(&scanner.rest, opener);
    return scanner;
}

bool scan_next(struct scanner *scanner, struct span *name, struct span *value)
{
    struct span *rest = &scanner->rest;
    if (scanner->failed)
        return false;
    if (take(rest, scanner->closer)) {
        skip_spaces(rest);
        scanner->failed = rest->size;
        return false;
    }
    scanner->failed =
        (scanner->started && !take(rest, ',')) ||
        (name && !(scan_value(rest, name) && *name->text == '"' && take(rest, ':'))) ||
        !scan_value(rest, value);
    scanner->started = true;
    return !scanner->failed;
}
