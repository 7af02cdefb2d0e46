/*
 * The players whose last answer on consent was a denial. The store has them too, but the loop may
 * not wait for it, and must know before the first frame.
 */
#ifndef DAEMON_CONSENT_DENIALS_H
#define DAEMON_CONSENT_DENIALS_H

#include "daemon/store/store.h"

/* All zero is empty. */
struct denials {
    void *tree;
};

/* Returns 0 or -errno. */
int denials_load(struct denials *denials, struct store *store);
void denials_free(struct denials *denials);

bool denials_have(const struct denials *denials, const struct store_player *player);
void denials_add(struct denials *denials, const struct store_player *player);
void denials_remove(struct denials *denials, const struct store_player *player);

#endif
