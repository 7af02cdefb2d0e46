/* The game's own keys, and the player's ids. */
#include <hiccup.h>

#include "client/core/client.h"
#include "proto/keys.h"
#include "proto/text.h"

/* Lists a refused name in shared memory, once, for the daemon to log. */
static void refuse_key(struct proto_session *shm, const char *name, enum proto_key_fault fault)
{
    uint32_t count = proto_peek(&shm->game.refused_key_count);
    if (count >= PROTO_REFUSED_KEYS)
        return;
    for (uint32_t i = 0; i < count; i++)
        if (!strncmp(shm->refused_keys[i].name, name, PROTO_KEY_SIZE - 1))
            return;
    memcpy(shm->refused_keys[count].name, name, strnlen(name, PROTO_KEY_SIZE - 1));
    shm->refused_keys[count].type = fault;
    proto_publish(&shm->game.refused_key_count, count + 1);
}

/* The key's index, after adding it with `first_number` if it is new; -1 if it is refused. */
static int find_or_add(struct client *client, const char *name, enum proto_key_type type,
                       uint64_t first_number)
{
    struct proto_session *shm = client->shm;
    uint32_t count = proto_peek(&shm->game.key_count), hash = text_hash(name);
    for (uint32_t i = 0; i < count && i < PROTO_KEYS; i++) {
        if (client->key_hashes[i] != hash || strncmp(shm->keys[i].name, name, PROTO_KEY_SIZE) != 0)
            continue;
        if (shm->keys[i].type == type)
            return (int)i;
        refuse_key(shm, name, PROTO_KEY_OTHER_TYPE);
        return -1;
    }

    enum proto_key_fault fault = proto_key_check(name, type);
    if (fault || count >= PROTO_KEYS) {
        refuse_key(shm, name, fault ? fault : PROTO_KEY_TOO_MANY);
        return -1;
    }
    client->key_hashes[count] = hash;
    memcpy(shm->keys[count].name, name, strlen(name) + 1);
    shm->keys[count].type = type;
    proto_publish(&shm->keys[count].number, first_number);
    proto_publish(&shm->game.key_count, count + 1);
    return (int)count;
}

static void set_number(const char *name, enum proto_key_type type, uint64_t number)
{
    struct client *client = name ? client_lock() : NULL;
    if (!client)
        return;
    bool adds = type == PROTO_KEY_BYTE_COUNTER;
    int index = find_or_add(client, name, type, adds ? 0 : number);
    if (index >= 0) {
        proto_u64 *value = &client->shm->keys[index].number;
        proto_publish(value, adds ? proto_peek(value) + number : number);
    }
    client_unlock(client);
}

/* The daemon reads frames later, so the old value is logged with the frames that it applied to. */
static void set_text(struct client *client, unsigned index, const char *value)
{
    struct proto_session *shm = client->shm;
    struct proto_text old, text = {proto_peek(&shm->game.head) + 1, UINT64_MAX, index, ""};
    if (value)
        proto_text_copy(text.value, sizeof text.value, value);
    proto_record_read(shm->texts[index], &old, sizeof old);
    if (!memcmp(old.value, text.value, sizeof text.value))
        return;

    bool log = old.value[0] && old.from_frame < text.from_frame;
    if (log) {
        old.until_frame = text.from_frame;
        proto_record_write(shm->old_texts[client->old_text_count++ % PROTO_TEXT_LOG],
                           ++client->text_writes, &old, sizeof old);
    }
    proto_record_write(shm->texts[index], ++client->text_writes, &text, sizeof text);
    if (log && client->old_text_count % (PROTO_TEXT_LOG / 4) == 0)
        link_wake(client);
}

static void set_id(unsigned index, const char *id)
{
    struct client *client = client_lock();
    if (!client)
        return;
    set_text(client, index, id);
    client_unlock(client);
}

void hiccup_set_string(const char *key, const char *value)
{
    struct client *client = key ? client_lock() : NULL;
    if (!client)
        return;
    int index = find_or_add(client, key, PROTO_KEY_STRING, 0);
    if (index >= 0)
        set_text(client, (unsigned)index, value);
    client_unlock(client);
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

void hiccup_set_user_id(const char *id)
{
    set_id(PROTO_TEXT_USER_ID, id);
}

void hiccup_set_anonymous_id(const char *id)
{
    set_id(PROTO_TEXT_ANONYMOUS_ID, id);
}
