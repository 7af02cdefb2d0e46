/*
 * The game's own keys.
 *
 * A thread adds a key by swapping its draft into the first free slot of a table. The daemon reads
 * keys in order, so whichever thread passes a slot that is not in shared memory yet copies it
 * there, and need not wait for the thread that added it.
 */
#include <hiccup.h>

#include "client/core/client.h"
#include "proto/keys.h"

/* A key's number until its first value is copied: a NaN that no arithmetic produces. */
#define NO_NUMBER UINT64_C(0xfff4c0ffee15a9e7)

struct table {
    proto_u64 *slots; /* 0, or a name's hash in the high half and 1 + its draft's index below */
    struct proto_key *shared;
    proto_u32 *shared_count;
    uint32_t size;
};

void keys_start(struct proto_session *shm)
{
    for (size_t i = 0; i < PROTO_KEYS; i++)
        proto_publish(&shm->keys[i].number, NO_NUMBER);
}

static const struct draft *draft_in(const struct session *session, uint64_t slot)
{
    return &session->drafts[(uint32_t)slot - 1];
}

/* Several threads may do this at once, or long after the others: all write the same bytes. */
static void share_key(const struct table *table, uint32_t index, const struct draft *draft)
{
    struct proto_key *key = &table->shared[index];
    for (size_t i = 0; draft->text[i]; i++)
        __atomic_store_n(&key->name[i], draft->text[i], __ATOMIC_RELAXED);
    __atomic_store_n(&key->type, draft->type, __ATOMIC_RELAXED);
    uint64_t none = NO_NUMBER;
    atomic_compare_exchange_strong(&key->number, &none, draft->number);
    atomic_compare_exchange_strong(table->shared_count, &index, index + 1);
}

/* The index of `name` among the keys that are in shared memory, or -1. */
static int find(const struct session *session, const struct table *table, const char *name)
{
    uint32_t hash = text_hash(name), count = *table->shared_count;
    for (uint32_t i = 0; i < count && i < table->size; i++) {
        uint64_t slot = table->slots[i];
        if (slot && slot >> 32 == hash && !strcmp(draft_in(session, slot)->text, name))
            return (int)i;
    }
    return -1;
}

/* The index of `name`, which another thread may have added first; -1 if the table is full. */
static int add(struct session *session, const struct table *table, const char *name, uint32_t type,
               uint64_t number)
{
    struct draft *draft = draft_take(session);
    if (!draft)
        return -1;
    draft->number = number;
    draft->type = type;
    memcpy(draft->text, name, strlen(name) + 1);
    uint64_t ours = (uint64_t)text_hash(name) << 32 | (uint64_t)(draft - session->drafts + 1);

    int index = -1;
    for (uint32_t i = 0; index < 0 && i < table->size; i++) {
        uint64_t slot = 0;
        if (atomic_compare_exchange_strong(&table->slots[i], &slot, ours)) {
            share_key(table, i, draft);
            return (int)i;
        }
        if (*table->shared_count <= i)
            share_key(table, i, draft_in(session, slot));
        if (!strcmp(draft_in(session, slot)->text, name))
            index = (int)i;
    }
    draft_free(session, draft);
    return index;
}

/* Lists a refused name in shared memory, once, for the daemon to log. Returns -1. */
static int refuse(struct session *session, const char *name, enum proto_key_fault fault)
{
    struct proto_session *shm = session->shm;
    const struct table table = {session->refused_keys, shm->refused_keys,
                                &shm->game.refused_key_count, PROTO_REFUSED_KEYS};
    char start[PROTO_KEY_SIZE] = "";
    memcpy(start, name, strnlen(name, sizeof start - 1));
    if (*table.shared_count < table.size && find(session, &table, start) < 0)
        add(session, &table, start, fault, 0);
    return -1;
}

/* The key's index, after adding it with `first_number` if it is new; -1 if it is refused. */
static int find_or_add(struct session *session, const char *name, enum proto_key_type type,
                       uint64_t first_number)
{
    struct proto_session *shm = session->shm;
    const struct table table = {session->keys, shm->keys, &shm->game.key_count, PROTO_KEYS};
    bool full = *table.shared_count >= table.size;
    int index = find(session, &table, name);
    if (index < 0) {
        enum proto_key_fault fault = proto_key_check(name, type);
        if (fault)
            return refuse(session, name, fault);
        index = full ? -1 : add(session, &table, name, type, first_number);
        if (index < 0)
            return refuse(session, name, PROTO_KEY_TOO_MANY);
    }
    if (draft_in(session, table.slots[index])->type != type)
        return refuse(session, name, PROTO_KEY_OTHER_TYPE);
    return index;
}

static void set_number(const char *name, enum proto_key_type type, uint64_t number)
{
    struct session *session = name ? session_acquire() : NULL;
    if (!session)
        return;
    bool adds = type == PROTO_KEY_BYTE_COUNTER;
    int index = find_or_add(session, name, type, adds ? 0 : number);
    if (index >= 0 && adds)
        session->shm->keys[index].number += number;
    else if (index >= 0)
        proto_publish(&session->shm->keys[index].number, number);
    session_release(session);
}

void hiccup_set_string(const char *key, const char *value)
{
    struct session *session = key ? session_acquire() : NULL;
    if (!session)
        return;
    int index = find_or_add(session, key, PROTO_KEY_STRING, 0);
    if (index >= 0)
        text_set(session, (unsigned)index, value);
    session_release(session);
}

void hiccup_set_int(const char *key, int64_t value)
{
    set_number(key, PROTO_KEY_INT, (uint64_t)value);
}

void hiccup_set_number(const char *key, double value)
{
    set_number(key, PROTO_KEY_NUMBER, proto_from_double(value));
}

void hiccup_set_bytes(const char *key, uint64_t bytes)
{
    set_number(key, PROTO_KEY_BYTES, bytes);
}

void hiccup_add_bytes(const char *key, uint64_t bytes)
{
    set_number(key, PROTO_KEY_BYTE_COUNTER, bytes);
}
