/* A game's versions in the order of their release, as far as its players' events tell it. */
#ifndef SERVER_API_VERSIONS_H
#define SERVER_API_VERSIONS_H

#include "server/api/table.h"
#include "server/rollups/id_map.h"

/* Anyone can make up versions, so a request knows only so many: those with the most sessions. */
#define MAX_VERSIONS 2000
#define OTHER_VERSIONS "(other)"

struct version {
    struct version_info info;
    bool established;
    int64_t order_ms; /* when it was established, or else first run */
};

/* The established ones come first, so comparing pointers into `items` compares their order. */
struct versions {
    struct version *items;
    size_t count;
    size_t established_count;
    struct id_map by_id;
    bool has_enough_players; /* false while the game is being tested */
};

struct versions versions_read(const struct call *call);
void versions_free(struct versions *versions);

/* These two return NULL for a version that no player has run. */
const struct version *versions_get(const struct versions *versions, uint64_t id);
const struct version *versions_find(const struct versions *versions, const char *name);

/* The key that groups by version. Unknown ones get ID_OTHER. Free the mapping afterwards. */
struct group_key versions_key(const struct versions *versions, struct mapping *mapping);

/* Whether `version` is `other`, or came after it. Either may have too few players to be sure. */
bool version_is_from(const struct version *version, const struct version *other);

#endif
