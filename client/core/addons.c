/* The add-on libraries' shared memory, which lasts from one session to the next. */
#include <sys/mman.h>

#include "client/core/client.h"

static struct segment *segment_create(size_t size)
{
    struct segment *segment = map_over(NULL, sizeof *segment, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (segment == MAP_FAILED)
        return NULL;
    segment->size = size;
    segment->memory = descriptor_map_new(&segment->file, NULL, size);
    if (!segment->memory) {
        munmap(segment, sizeof *segment);
        return NULL;
    }
    madvise(segment->memory, size, MADV_DONTFORK);
    return segment;
}

/* Frees all but the segment's memory. */
static void segment_close(struct segment *segment)
{
    descriptor_close(&segment->file);
    munmap(segment, sizeof *segment);
}

/* Threads that come at once each make a segment, and all but the first give theirs up. */
static void install_segment(struct segment *_Atomic *place, size_t size)
{
    struct caller caller = caller_save();
    struct segment *segment = segment_create(size), *none = NULL;
    if (segment && !atomic_compare_exchange_strong(place, &none, segment)) {
        munmap(segment->memory, size);
        segment_close(segment);
    }
    caller_restore(caller);
}

void *addon_share(uint32_t addon, size_t size)
{
    struct session *session = addon < PROTO_ADDONS ? session_acquire() : NULL;
    if (!session)
        return NULL;
    struct segment *_Atomic *place = &client_get()->addons[addon];
    if (!*place) {
        install_segment(place, size);
        link_probe(session);
    }
    const struct segment *segment = *place;
    void *memory = segment && segment->size == size ? segment->memory : NULL;
    session_release(session);
    return memory;
}

void addons_drop(struct client *client)
{
    for (size_t addon = 0; addon < PROTO_ADDONS; addon++) {
        struct segment *segment = atomic_exchange(&client->addons[addon], NULL);
        if (!segment)
            continue;
        /* The addresses stay valid: at exit(), an add-on may be writing there on another thread. */
        map_over(segment->memory, segment->size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        segment_close(segment);
    }
}
