#include "daemon/consent/denials.h"

#include <search.h>
#include <stdlib.h>

static int by_user_and_game(const void *left, const void *right)
{
    const struct store_player *a = left, *b = right;
    return a->uid != b->uid ? (a->uid > b->uid) - (a->uid < b->uid) : strcmp(a->app, b->app);
}

static struct store_player *find(const struct denials *denials, const struct store_player *player)
{
    struct store_player **node = tfind(player, &denials->tree, by_user_and_game);
    return node ? *node : NULL;
}

bool denials_have(const struct denials *denials, const struct store_player *player)
{
    return find(denials, player);
}

void denials_add(struct denials *denials, const struct store_player *player)
{
    if (find(denials, player))
        return;
    size_t app_size = strlen(player->app) + 1;
    struct store_player *copy = xcalloc(1, sizeof *copy + app_size);
    *copy = (struct store_player){player->uid, memcpy(copy + 1, player->app, app_size)};
    if (!tsearch(copy, &denials->tree, by_user_and_game))
        abort();
}

void denials_remove(struct denials *denials, const struct store_player *player)
{
    struct store_player *copy = find(denials, player);
    tdelete(player, &denials->tree, by_user_and_game);
    free(copy);
}

static void add_stored(void *denials, const struct store_player *player)
{
    denials_add(denials, player);
}

int denials_load(struct denials *denials, struct store *store)
{
    return store_each_denial(store, add_stored, denials);
}

void denials_free(struct denials *denials)
{
    tdestroy(denials->tree, free);
    denials->tree = NULL;
}
