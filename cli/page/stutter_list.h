/* A game's top stutters, each of which unfolds into its stack. */
#ifndef CLI_PAGE_STUTTER_LIST_H
#define CLI_PAGE_STUTTER_LIST_H

#include "common/stutters/stutters.h"

/* How many of that game's stutters are worth listing: 0 if no `hiccup` event explains any. */
size_t stutter_list_count(const struct stutters *stutters, const char *app);

/* Lists the first `rows` of them. */
void stutter_list_write(struct buffer *out, const struct stutters *stutters, const char *app,
                        size_t rows);

#endif
