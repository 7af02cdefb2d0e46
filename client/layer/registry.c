/* Finding our state from the game's handles. */
#include <pthread.h>

#include "client/layer/layer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries;

void layer_lock(void)
{
    pthread_mutex_lock(&lock);
}

void layer_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child has neither the session nor its memory. Should it present, it gets its own. */
static void after_fork_in_child(void)
{
    frames_forget_all();
    layer_unlock();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(layer_lock, layer_unlock, after_fork_in_child);
}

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
        link = &(*link)->older;
    *link = entry->older;
    layer_unlock();
}

static void *find(const void *handle)
{
    layer_lock();
    struct entry *entry = entries;
    while (entry && entry->key != key_of(handle))
        entry = entry->older;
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
