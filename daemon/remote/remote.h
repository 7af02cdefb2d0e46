/*
 * The settings in force for each game: its config, turned down by the file at its `settings_url`.
 * Games with the same URL share one file. Call these on the loop; only remote_open() and
 * remote_stop() block.
 */
#ifndef DAEMON_REMOTE_REMOTE_H
#define DAEMON_REMOTE_REMOTE_H

#include <uv.h>

#include "common/base/list.h"
#include "daemon/config/config.h"
#include "daemon/store/store.h"

#define REMOTE_PERIOD_NS (3600 * NS_PER_S)

struct remote {
    /* Set by the owner, who zeroes the rest. */
    uv_loop_t *loop;
    const char *state_dir;
    void (*changed)(void *context); /* a good file has come */
    void *context;

    const struct config *config;
    struct list sources;
    bool stopped;
};

/* Loads the last good file of each URL in `config`. It keeps the pointer, as does a reload. */
void remote_open(struct remote *remote, const struct config *config);
void remote_configure(struct remote *remote, const struct config *config);

/* Abandons the fetches under way and starts no more. The files that it has still apply. */
void remote_stop(struct remote *remote);
void remote_close(struct remote *remote);

/* The result points into the config, so do not keep it. */
struct app_config remote_config_for(const struct remote *remote, const char *app,
                                    const char *version);

/*
 * Fetches the file of that player's game if the game is starting, or if the last attempt was
 * REMOTE_PERIOD_NS ago. The caller must have checked the player's consent.
 */
void remote_refresh(struct remote *remote, const struct store_player *player, bool game_starts,
                    uint64_t now_ns);

/* For a denial of consent: cancels a fetch that was started for that player. */
void remote_cancel(struct remote *remote, const struct store_player *player);

bool remote_is_fetching(const struct remote *remote, const char *app);

/*
 * An array with an object for each URL in the config, and no secret:
 * {"url":, "fetched_unix_ms": of the file in force if there is one, "problem": of the last attempt}
 */
cJSON *remote_status(const struct remote *remote);

#endif
