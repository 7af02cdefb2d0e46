#include "common/config/text.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

/* Also keeps line breaks out of the headers of a request. */
bool config_is_printable(const char *text, struct buffer *why)
{
    char *printable = text_printable(text);
    bool same = strcmp(text, printable) == 0;
    free(printable);
    if (!same)
        buffer_printf(why, "holds a control character, or is not UTF-8");
    return same;
}

bool config_parse_text(const struct config_key *key, const char *text, void *field,
                       struct buffer *why)
{
    (void)key;
    if (!config_is_printable(text, why))
        return false;
    free(*(char **)field);
    *(char **)field = xstrdup(text);
    return true;
}

void config_print_line(const struct config_key *key, const char *text, FILE *out)
{
    bool needs_quotes = strpbrk(text, "#;") || (*text && text[strlen(text) - 1] == ' ');
    const char *quote = !needs_quotes ? "" : strchr(text, '"') ? "'" : "\"";
    fprintf(out, "%s =%s%s%s%s\n", key->name, *text ? " " : "", quote, text, quote);
}

void config_print_text(const struct config_key *key, const void *field, FILE *out)
{
    config_print_line(key, *(char *const *)field, out);
}

const struct value_type type_path = {config_parse_text, config_print_text, true, NULL};
const struct value_type type_text = {config_parse_text, config_print_text, true, NULL};
