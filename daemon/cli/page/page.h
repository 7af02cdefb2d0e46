/* One HTML page with no script, which loads nothing. */
#ifndef DAEMON_CLI_PAGE_PAGE_H
#define DAEMON_CLI_PAGE_PAGE_H

#include "daemon/base/buffer.h"
#include "daemon/cli/page/history.h"

/* It sorts the history's groups. The page's size has a bound, however long the history is. */
void page_write(struct buffer *out, struct history *history);

#endif
