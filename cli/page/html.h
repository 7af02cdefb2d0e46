/* Writing HTML and SVG. */
#ifndef CLI_PAGE_HTML_H
#define CLI_PAGE_HTML_H

#include "common/base/buffer.h"

/*
 * As printf, but every %s is escaped, for an element's text or a quoted attribute. So markup comes
 * from the format alone. The conversions are %s, %zu, %%, %.Ns, %g and %.Nf.
 */
PRINTF_LIKE(2, 3) void html(struct buffer *out, const char *format, ...);

/* A game's own text as an element. An empty one shows as "no NOUN". */
void html_name(struct buffer *out, const char *name, const char *noun);

#endif
