#include "cli/page/html.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

static void add_escaped(struct buffer *out, const char *text, size_t max_bytes)
{
    char *cut = xprintf("%.*s", (int)strnlen(text, max_bytes), text);
    char *printable = text_printable(cut);
    for (const char *rest = printable; *rest;) {
        size_t plain = strcspn(rest, "&<>\"'");
        buffer_add(out, rest, plain);
        rest += plain;
        if (*rest)
            buffer_printf(out, "&#%d;", *rest++);
    }
    free(printable);
    free(cut);
}

void html(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *percent; (percent = strchr(format, '%'));) {
        buffer_add(out, format, (size_t)(percent - format));
        char *conversion = (char *)percent + 1;
        size_t precision = *conversion == '.' ? strtoul(conversion + 1, &conversion, 10) : SIZE_MAX;
        if (*conversion == 's')
            add_escaped(out, va_arg(arguments, const char *), precision);
        else if (*conversion == 'f' && precision != SIZE_MAX)
            buffer_printf(out, "%.*f", (int)precision, va_arg(arguments, double));
        else if (*conversion == 'g')
            buffer_printf(out, "%g", va_arg(arguments, double));
        else if (*conversion == '%')
            buffer_add_text(out, "%");
        else if (!strncmp(conversion++, "zu", 2))
            buffer_printf(out, "%zu", va_arg(arguments, size_t));
        else
            abort();
        format = conversion + 1;
    }
    buffer_add_text(out, format);
    va_end(arguments);
}

void html_name(struct buffer *out, const char *name, const char *noun)
{
    if (!name[strspn(name, " ")]) {
        html(out, "<bdi class='unnamed'>no %s</bdi>", noun);
        return;
    }
    /* Let a path wrap after its slashes. */
    html(out, "<bdi>");
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        add_escaped(out, name, (size_t)(slash - name));
        html(out, "/<wbr>");
    }
    html(out, "%s</bdi>", name);
}
