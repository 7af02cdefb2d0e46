#include "server/collect/quota.h"

#include "server/base/log.h"

/*
 * A game may hold so many times the space that is still free. So the largest game stops first, and
 * leaves a ninth of the disk to the others. The rule needs neither a setting nor a count of games.
 */
#define TIMES_THE_FREE_SPACE 8

bool quota_is_used_up(struct store *store, const char *app)
{
    struct store_usage usage;
    if (store->ops->measure(store, app, &usage) != 0)
        return false;
    uint64_t max_bytes = store->settings->max_app_bytes;
    bool is_over_limit = max_bytes && usage.game_bytes >= max_bytes;
    if (!is_over_limit && usage.game_bytes / TIMES_THE_FREE_SPACE <= usage.free_bytes)
        return false;
    log_warning("No space left for the events of %s: it holds %.1f MiB, %s", app,
                (double)usage.game_bytes / MIB,
                is_over_limit ? "which is its max_app_size" : "and the disk is nearly full");
    return true;
}
