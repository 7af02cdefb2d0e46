/* A session's hiccups, hangs and scenes in words, for everyone who cannot use its chart. */
#ifndef CLI_PAGE_LISTS_H
#define CLI_PAGE_LISTS_H

#include "cli/page/html.h"
#include "cli/page/moments.h"

/* A session's chart and its list show the first this many of its marks. */
#define MAX_MARKS 120

/* A point in played time, to a tenth of a second: 1.9 s, 2:05.3, 1:00:00. */
struct formatted format_moment(double seconds);

/* As in "2000 ms, io, at 1.9 s". It has no markup, so that it can be a tooltip. */
void describe_mark(struct buffer *out, const struct mark *mark);

void list_moments(struct buffer *out, const struct moments *moments);

#endif
