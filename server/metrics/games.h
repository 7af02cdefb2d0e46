/* Each game's headline figures. They are cached for a minute, to spare the store. */
#ifndef SERVER_METRICS_GAMES_H
#define SERVER_METRICS_GAMES_H

#include "server/http/request.h"

ALLOCATES struct game_gauges *game_gauges_new(void);
void game_gauges_free(struct game_gauges *gauges);

/* Appends those of `app`, or for NULL of every game. A game that cannot be read is left out. */
void game_gauges_print(struct request *request, const char *app, struct buffer *out);

#endif
