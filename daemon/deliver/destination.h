/*
 * One endpoint with its settings, and the thread that decides when to send to it. The settings
 * never change: a reload makes new destinations. Call these from one thread.
 */
#ifndef DAEMON_DELIVER_DESTINATION_H
#define DAEMON_DELIVER_DESTINATION_H

#include "daemon/config/config.h"
#include "daemon/store/store.h"

struct destination;

/* For that game's events, or with the defaults for every game's. It copies the settings. */
struct destination *destination_open(struct store *store, const struct app_config *config);

/* Tries the backlog at once. `before` is the one that it replaces, or NULL. */
void destination_start(struct destination *self, struct destination *before);

/* "" for the default one. */
const char *destination_app(const struct destination *self);

void destination_notify(struct destination *self, bool urgent);

/* Exclusions nest. A new one abandons the request under way. */
void destination_exclude(struct destination *self, const char *app);
void destination_include(struct destination *self, const char *app);

/* Its entry in deliver_status. */
cJSON *destination_status(struct destination *self);

/* Tells it to send what it can before that time and then end. With 0 it ends at once. */
void destination_end_by(struct destination *self, uint64_t deadline_ns);
bool destination_has_ended(struct destination *self);

/* Waits until it has ended, or its deadline has come, and frees it. */
void destination_close(struct destination *self);

#endif
