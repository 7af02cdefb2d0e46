/* A hash table from numbers to pointers. All zero is empty. */
#ifndef SERVER_ROLLUPS_ID_MAP_H
#define SERVER_ROLLUPS_ID_MAP_H

#include "common/base/base.h"

struct id_map {
    struct id_map_slot {
        uint64_t id;
        void *value; /* NULL in a free slot */
    } * slots;
    size_t capacity;
    size_t count;
};

/* Returns NULL if the id has no value. */
void *id_map_get(const struct id_map *map, uint64_t id);

/* The id must have no value yet. Returns `value`, which must not be NULL. */
void *id_map_put(struct id_map *map, uint64_t id, void *value);

/* `free_value` may be NULL. */
void id_map_free(struct id_map *map, void (*free_value)(void *value));

#endif
