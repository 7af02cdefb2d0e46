#include "daemon/consent/player_set.h"

#include <search.h>
#include <stdlib.h>

static int by_user_and_game(const void *left, const void *right)
{
    const struct store_player *a = left, *b = right;
    return a->uid != b->uid ? (a->uid > b->uid) - (a->uid < b->uid) : strcmp(a->app, b->app);
}

static struct store_player *find(const struct player_set *set, const struct store_player *player)
{
    struct store_player **node = tfind(player, &set->tree, by_user_and_game);
    return node ? *node : NULL;
}

bool player_set_has(const struct player_set *set, const struct store_player *player)
{
    return find(set, player);
}

void player_set_add(struct player_set *set, const struct store_player *player)
{
    if (find(set, player))
        return;
    size_t app_size = strlen(player->app) + 1;
    struct store_player *copy = xcalloc(1, sizeof *copy + app_size);
    *copy = (struct store_player){player->uid, memcpy(copy + 1, player->app, app_size)};
    if (!tsearch(copy, &set->tree, by_user_and_game))
        abort();
}

void player_set_remove(struct player_set *set, const struct store_player *player)
{
    struct store_player *copy = find(set, player);
    tdelete(player, &set->tree, by_user_and_game);
    free(copy);
}

static void add_stored(void *set, const struct store_player *player)
{
    player_set_add(set, player);
}

int player_set_load(struct player_set *set, struct store *store, enum proto_consent answer)
{
    return store_each_player(store, answer, add_stored, set);
}

void player_set_free(struct player_set *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
}
