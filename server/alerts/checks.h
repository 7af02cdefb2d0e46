/*
 * Looks for the alerts of games on threads of its own, since a check may wait minutes for a slow
 * debug file. The functions are all for one thread.
 */
#ifndef SERVER_ALERTS_CHECKS_H
#define SERVER_ALERTS_CHECKS_H

#include "server/http/request.h"

/* `shared` must outlast it. Returns NULL if its threads cannot start. */
struct checks *checks_new(struct request *shared);
/* Waits for the checks that have begun, and drops their alerts. */
void checks_free(struct checks *checks);

/* Does nothing while the game's last check has not been collected. */
void checks_start(struct checks *checks, const char *app);

/* It becomes readable when a check ends. */
int checks_fd(const struct checks *checks);

/* Puts the alerts of the checks that have ended into the outbox, or else drops them. */
void checks_collect(struct checks *checks, bool raises);

#endif
