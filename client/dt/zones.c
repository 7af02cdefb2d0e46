/* The zones seen so far, and which one is off. No call for a zone waits for the lock. */
#include <pthread.h>

#include "client/dt/dt.h"
#include "proto/text.h"

#define SET_BITS 12
#define SET_SLOTS (1u << SET_BITS)
#define SET_CAPACITY (SET_SLOTS / 2)

/* A hash set of nonzero keys, with linear probing. Lookups are lock-free; changes take the lock. */
struct key_set {
    proto_u64 slots[SET_SLOTS];
    proto_u32 count;
};

/* A zone is identified by its name's hash, so that a lookup reads only atomic words. */
static struct {
    atomic_bool measuring;
    atomic_bool overflowed;
    proto_u64 hash_left_out;
    struct key_set hashes;
    /* Outside a run, a name whose address is in this set is not read at all. */
    struct key_set addresses;
    struct {
        uint64_t hash;
        char name[PROTO_DT_NAME_SIZE];
    } list[PROTO_DT_MAX_ZONES];
} zones;

static pthread_mutex_t zones_lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t home_slot(uint64_t key)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS));
}

static inline bool set_has(const struct key_set *set, uint64_t key)
{
    for (uint32_t slot = home_slot(key);; slot = (slot + 1) % SET_SLOTS) {
        uint64_t found = proto_peek(&set->slots[slot]);
        if (__builtin_expect(found == key, 1))
            return true;
        if (!found)
            return false;
    }
}

static bool set_is_full(const struct key_set *set)
{
    return proto_peek(&set->count) == SET_CAPACITY;
}

static void set_add(struct key_set *set, uint64_t key)
{
    if (set_is_full(set) || set_has(set, key))
        return;
    uint32_t slot = home_slot(key);
    while (proto_peek(&set->slots[slot]))
        slot = (slot + 1) % SET_SLOTS;
    proto_publish(&set->slots[slot], key);
    set->count++;
}

static void set_clear(struct key_set *set)
{
    for (uint32_t slot = 0; slot < SET_SLOTS; slot++)
        proto_publish(&set->slots[slot], 0);
    proto_publish(&set->count, 0);
}

/* FNV-1a. Among 1024 names, the chance of a collision is below 1 in 10^13. */
static uint64_t hash_name(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return hash ? hash : 1;
}

static void add_zone(const char *name, uint64_t hash)
{
    uint32_t index = dt_zone_count();
    if (index == PROTO_DT_MAX_ZONES) {
        zones.overflowed = true;
        return;
    }
    proto_text_copy(zones.list[index].name, PROTO_DT_NAME_SIZE, name);
    zones.list[index].hash = hash;
    /* This raises the count, which publishes the entry. */
    set_add(&zones.hashes, hash);
}

__attribute__((noinline)) static bool zone_slow_path(const char *name)
{
    if (!name)
        return true;
    uint64_t hash = hash_name(name);
    bool new_name = !set_has(&zones.hashes, hash) && !zones.overflowed;
    bool new_address = !zones.measuring && !set_is_full(&zones.addresses);
    /* If the lock is busy, a later call for this zone adds it. */
    if ((new_name || new_address) && pthread_mutex_trylock(&zones_lock) == 0) {
        if (!set_has(&zones.hashes, hash))
            add_zone(name, hash);
        set_add(&zones.addresses, (uintptr_t)name);
        dt_zones_unlock();
    }
    return hash != proto_peek(&zones.hash_left_out);
}

bool hiccup_dt_zone(const char *name)
{
    if (!proto_peek(&zones.measuring) && set_has(&zones.addresses, (uintptr_t)name))
        return true;
    return zone_slow_path(name);
}

uint32_t dt_zone_count(void)
{
    return proto_observe(&zones.hashes.count);
}

bool dt_zones_overflowed(void)
{
    return zones.overflowed;
}

const char *dt_config_name(uint32_t config)
{
    return config == DT_BASELINE ? "all" : zones.list[config - 1].name;
}

void dt_zones_apply(uint32_t config)
{
    zones.measuring = true;
    zones.hash_left_out = config == DT_BASELINE ? 0 : zones.list[config - 1].hash;
}

void dt_zones_idle(void)
{
    zones.hash_left_out = 0;
    zones.measuring = false;
}

void dt_zones_forget(void)
{
    dt_zones_lock();
    set_clear(&zones.hashes);
    set_clear(&zones.addresses);
    zones.overflowed = false;
    dt_zones_unlock();
}

void dt_zones_lock(void)
{
    pthread_mutex_lock(&zones_lock);
}

void dt_zones_unlock(void)
{
    pthread_mutex_unlock(&zones_lock);
}
