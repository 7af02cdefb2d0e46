/* What an admin changes: a game's remote settings, and deleting a player's data. */
#ifndef SERVER_ADMIN_ADMIN_H
#define SERVER_ADMIN_ADMIN_H

#include "server/http/request.h"

extern const struct route admin_routes[];

/* The kind of document that a game's remote settings are. */
#define ADMIN_SETTINGS_KIND "settings"

/* Returns 0 if the game has a key or an event, -ENOENT if not, or the store's error. */
int admin_find_game(struct store *store, const char *app);

/* The longest id that the collector stores. */
#define ADMIN_MAX_ID_BYTES 1024U

/* Whether events can have that as their anonymousId or userId. */
bool admin_is_player_id(const char *id);

/* What the API and the command answer: {"sessions":, "events":, "dry_run":BOOL} */
cJSON *admin_describe_player(const struct player_data *found, bool dry_run);

#endif
