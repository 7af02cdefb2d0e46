#include "cli/top/culprits.h"

#include <stdlib.h>

/* Beyond this many culprits, the oldest are forgotten, and looked up again if they return. */
#define MAX_KNOWN 256

static const char *modules_of(const cJSON *hiccup)
{
    return json_get_text(hiccup, "modules", "");
}

static const char *stack_of(const cJSON *hiccup)
{
    return json_get_text(hiccup, "stack", "");
}

static char *key_of(const cJSON *hiccup)
{
    return xprintf("%s\n%s", modules_of(hiccup), stack_of(hiccup));
}

/* A lookup_task. It takes an object of hiccups, and gives their culprits under the same names. */
static cJSON *describe_all(const void *input, struct symbol_cache *cache)
{
    const cJSON *hiccups = input, *hiccup;
    cJSON_ArrayForEach (hiccup, hiccups)
        call_path_prepare(cache, modules_of(hiccup), stack_of(hiccup));
    cJSON *described = cJSON_CreateObject();
    cJSON_ArrayForEach (hiccup, hiccups) {
        struct call_path path = call_path_make(cache, modules_of(hiccup), stack_of(hiccup));
        char *culprit = path.culprit ? call_frame_describe(path.culprit) : NULL;
        json_add_text(described, hiccup->string, culprit ? culprit : "");
        free(culprit);
        call_path_free(&path);
    }
    return described;
}

/* Takes over `described`, which may be NULL. */
static void remember(struct culprits *culprits, cJSON *described)
{
    const cJSON *culprit;
    cJSON_ArrayForEach (culprit, described)
        json_add_text(culprits->known, culprit->string, culprit->valuestring);
    cJSON_Delete(described);
    while (cJSON_GetArraySize(culprits->known) > MAX_KNOWN)
        cJSON_DeleteItemFromArray(culprits->known, 0);
}

/* A lookup that fails is not repeated: its stacks keep their addresses. */
static void collect(struct culprits *culprits)
{
    cJSON *described = lookup_wait(&culprits->lookup, 0);
    if (lookup_is_busy(&culprits->lookup) || !culprits->asked)
        return;
    remember(culprits,
             described ? described : lookup_without_symbols(describe_all, culprits->asked));
    cJSON_Delete(culprits->asked);
    culprits->asked = NULL;
}

/* The hiccups whose stacks have not been looked up, by their keys. */
static cJSON *find_new(const struct culprits *culprits, const cJSON *hiccups)
{
    cJSON *found = cJSON_CreateObject();
    const cJSON *hiccup;
    cJSON_ArrayForEach (hiccup, hiccups) {
        char *key = key_of(hiccup);
        if (*stack_of(hiccup) && !json_get(culprits->known, key))
            json_add(found, key, cJSON_Duplicate(hiccup, true));
        free(key);
    }
    return found;
}

void culprits_name(struct culprits *culprits, const cJSON *game)
{
    if (!culprits->known)
        culprits->known = cJSON_CreateObject();
    collect(culprits);

    cJSON *hiccups = json_get(game, "recent_hiccups"), *hiccup;
    cJSON *unnamed = find_new(culprits, hiccups);
    cJSON *addresses = lookup_without_symbols(describe_all, unnamed);
    cJSON_ArrayForEach (hiccup, hiccups) {
        char *key = key_of(hiccup);
        json_add_text(hiccup, "culprit",
                      json_get_text(culprits->known, key, json_get_text(addresses, key, NULL)));
        free(key);
    }
    cJSON_Delete(addresses);

    if (!unnamed->child || culprits->asked) {
        cJSON_Delete(unnamed);
        return;
    }
    culprits->asked = unnamed;
    lookup_start(&culprits->lookup, &culprits->symbols, describe_all, unnamed);
    lookup_yield(&culprits->lookup);
}

void culprits_close(struct culprits *culprits)
{
    lookup_abandon(&culprits->lookup);
    local_symbols_close(&culprits->symbols);
    cJSON_Delete(culprits->asked);
    cJSON_Delete(culprits->known);
}
