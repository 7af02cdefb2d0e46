/* Finding our state from the game's handles. Every call does that, so it takes no lock. */
#include <stdlib.h>

#include "client/layer/vulkan/layer.h"

/* An entry is reused but never freed, since another thread may be walking past it. */
struct entry {
    const void *_Atomic key; /* the loader's dispatch table, which all handles under it share */
    void *_Atomic owner;     /* NULL while the entry is free */
    struct entry *next;
};

static struct entry *_Atomic entries;

static const void *key_of(const void *handle)
{
    return *(const void *const *)handle;
}

struct entry *registry_reserve(void *owner)
{
    for (struct entry *entry = entries; entry; entry = entry->next)
        if (atomic_compare_exchange_strong(&entry->owner, &(void *){NULL}, owner))
            return entry;
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct entry){.owner = owner, .next = entries};
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry))
        continue;
    return entry;
}

void registry_bind(struct entry *entry, const void *handle)
{
    entry->key = key_of(handle);
}

void registry_release(struct entry *entry)
{
    entry->key = NULL;
    entry->owner = NULL;
}

static void *find(const void *handle)
{
    struct entry *entry = entries;
    while (entry && entry->key != key_of(handle))
        entry = entry->next;
    return entry ? entry->owner : NULL;
}

struct instance *instance_of(const void *handle)
{
    return find(handle);
}

struct device *device_of(const void *handle)
{
    return find(handle);
}

const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}
