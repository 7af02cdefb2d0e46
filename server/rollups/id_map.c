#include "server/rollups/id_map.h"

#include <stdlib.h>

static struct id_map_slot *slot_for(const struct id_map *map, uint64_t id)
{
    /* Fibonacci hashing, which spreads consecutive ids. */
    size_t mask = map->capacity - 1,
           index = (size_t)(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (map->slots[index].value && map->slots[index].id != id)
        index = (index + 1) & mask;
    return &map->slots[index];
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
    return map->count ? slot_for(map, id)->value : NULL;
}

static void grow(struct id_map *map)
{
    struct id_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *slot_for(map, old.slots[i].id) = old.slots[i];
    free(old.slots);
}

void *id_map_put(struct id_map *map, uint64_t id, void *value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    *slot_for(map, id) = (struct id_map_slot){id, value};
    map->count++;
    return value;
}

void id_map_free(struct id_map *map, void (*free_value)(void *value))
{
    for (size_t i = 0; free_value && i < map->capacity; i++)
        if (map->slots[i].value)
            free_value(map->slots[i].value);
    free(map->slots);
    *map = (struct id_map){0};
}
