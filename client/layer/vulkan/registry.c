/* Finding our state from the game's handles. */
#include "client/layer/vulkan/layer.h"

static struct entry *entries;

static const void *key_of(const void *handle)
{
    return *(const void *const *)handle;
}

void registry_add(struct entry *entry, const void *handle)
{
    layer_lock();
    *entry = (struct entry){key_of(handle), entries};
    entries = entry;
    layer_unlock();
}

void registry_remove(struct entry *entry)
{
    layer_lock();
    struct entry **link = &entries;
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    layer_unlock();
}

static void *find(const void *handle)
{
    layer_lock();
    struct entry *entry = entries;
    while (entry && entry->key != key_of(handle))
        entry = entry->next;
    layer_unlock();
    return entry;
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
