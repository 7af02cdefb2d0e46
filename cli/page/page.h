/* One HTML page with no script, which loads nothing. */
#ifndef CLI_PAGE_PAGE_H
#define CLI_PAGE_PAGE_H

#include "cli/page/history.h"
#include "common/stutters/stutters.h"

/* It sorts the history's groups. The page's size has a bound, however long the history is. */
void page_write(struct buffer *out, struct history *history, const struct stutters *stutters);

#endif
