/* The lock-free table of interned names: a text is copied once, then referred to by number. */
#include "client/profile/recorder.h"

#define NAME_WORDS (PROFILE_NAME_SIZE / 8)
#define INDEX_SLOTS (2 * PROFILE_NAMES)

static uint32_t pack(const char *text, uint64_t words[NAME_WORDS])
{
    size_t length = proto_text_fit(text, PROFILE_NAME_SIZE);
    memset(words, 0, PROFILE_NAME_SIZE);
    memcpy(words, text, length);
    uint64_t hash = 0;
    for (size_t i = 0; i <= length / 8; i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static bool name_equals(const struct proto_profile *shm, uint32_t name, const uint64_t *words)
{
    for (size_t i = 0; i < NAME_WORDS; i++)
        if (proto_peek(&shm->names[name][i]) != words[i])
            return false;
    return true;
}

/* 0 if the table is full. */
static uint32_t add(struct proto_profile *shm, const uint64_t *words)
{
    uint32_t count = proto_peek(&shm->name_count);
    do {
        if (count >= PROFILE_NAME_LOST - 1)
            return 0;
    } while (!atomic_compare_exchange_weak(&shm->name_count, &count, count + 1));
    for (size_t i = 0; i < NAME_WORDS; i++)
        proto_publish(&shm->names[count + 1][i], words[i]);
    return count + 1;
}

uint32_t name_intern(struct proto_profile *shm, const char *text)
{
    uint64_t words[NAME_WORDS];
    uint32_t hash = pack(text, words), added = 0;
    for (uint32_t i = 0; i < INDEX_SLOTS; i++) {
        proto_u32 *slot = &shm->name_index[(hash + i) % INDEX_SLOTS];
        uint32_t name = proto_observe(slot);
        if (!name) {
            added = added ? added : add(shm, words);
            if (!added)
                break;
            if (atomic_compare_exchange_strong(slot, &name, added))
                return added;
        }
        if (name < PROFILE_NAMES && name_equals(shm, name, words))
            return name;
    }
    shm->names_lost++;
    return PROFILE_NAME_LOST;
}
