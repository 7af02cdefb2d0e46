/*
 * The players who gave one answer on consent. The store has them too, but the loop may not wait
 * for it, and must know before the first frame.
 */
#ifndef DAEMON_CONSENT_PLAYER_SET_H
#define DAEMON_CONSENT_PLAYER_SET_H

#include "daemon/store/store.h"

/* All zero is empty. */
struct player_set {
    void *tree;
};

/* Adds the players whose stored answer is `answer`. Returns 0 or -errno. */
int player_set_load(struct player_set *set, struct store *store, enum proto_consent answer);
void player_set_free(struct player_set *set);

bool player_set_has(const struct player_set *set, const struct store_player *player);
void player_set_add(struct player_set *set, const struct store_player *player);
void player_set_remove(struct player_set *set, const struct store_player *player);

#endif
