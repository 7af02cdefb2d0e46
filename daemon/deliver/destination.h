/*
 * One endpoint with its settings, and the thread that decides when to send to it. The settings
 * never change: a reload makes new destinations. Call these from one thread.
 */
#ifndef DAEMON_DELIVER_DESTINATION_H
#define DAEMON_DELIVER_DESTINATION_H

#include "daemon/config/config.h"
#include "daemon/store/store.h"

struct destination;

/* `config` is one game's, or the defaults for all other games. The settings are copied. */
struct destination *destination_open(struct store *store, const struct app_config *config);

/* Immediately tries to send waiting events. `before` is the destination it replaces, or NULL. */
void destination_start(struct destination *self, struct destination *before);

/* "" for the default one. */
const char *destination_app(const struct destination *self);

void destination_notify(struct destination *self, bool urgent);

/* Stop and resume sending a game's events. Exclusions nest; each cancels the current request. */
void destination_exclude(struct destination *self, const char *app);
void destination_include(struct destination *self, const char *app);

/* Its entry in deliver_status. */
cJSON *destination_status(struct destination *self);

/* Tells the thread to send what it can before the deadline and then end. With 0 it ends at once. */
void destination_end_by(struct destination *self, uint64_t deadline_ns);
bool destination_has_ended(struct destination *self);

/* Waits until it has ended, or its deadline has come, and frees it. */
void destination_close(struct destination *self);

#endif
