#include "daemon/session/keys.h"

#include <stdio.h>

#include "daemon/log/log.h"
#include "proto/keys.h"

static struct key copy_key(const struct proto_key *shared)
{
    struct key key = {.type = shared->type};
    memcpy(key.name, shared->name, sizeof key.name - 1);
    return key;
}

static void log_refusal(const struct keys *keys, const char *name, uint32_t fault)
{
    static const char *const reasons[PROTO_KEY_FAULTS] = {
        [PROTO_KEY_OK] = "its entry is damaged",
        [PROTO_KEY_MALFORMED] = "a key must match [a-z][a-z0-9_]{0,62}",
        [PROTO_KEY_RESERVED] = "that name or prefix is reserved for hiccup's own fields",
        [PROTO_KEY_TOO_MANY] = "a session has at most 64 keys",
        [PROTO_KEY_OTHER_TYPE] = "it already has another type, which it keeps",
    };
    log_warning("%s: refused the key '%s': %s", keys->app, name,
                reasons[fault < PROTO_KEY_FAULTS ? fault : PROTO_KEY_OK]);
}

static bool is_known(const struct keys *keys, const char *name)
{
    for (uint32_t i = 0; i < keys->count; i++)
        if (!strcmp(keys->known[i].name, name))
            return true;
    return false;
}

void keys_refresh(struct keys *keys)
{
    const struct proto_session *shm = keys->shm;
    uint64_t count = min_u64(proto_observe(&shm->game.key_count), PROTO_KEYS);
    for (; keys->count < count; keys->count++) {
        struct key key = copy_key(&shm->keys[keys->count]);
        enum proto_key_fault fault = proto_key_check(key.name, key.type);
        if (fault || is_known(keys, key.name)) {
            log_refusal(keys, key.name, fault);
            key.type = 0;
        }
        keys->known[keys->count] = key;
    }

    count = min_u64(proto_observe(&shm->game.refused_key_count), PROTO_REFUSED_KEYS);
    for (; keys->refusals_logged < count; keys->refusals_logged++) {
        struct key key = copy_key(&shm->refused_keys[keys->refusals_logged]);
        log_refusal(keys, key.name, key.type);
    }
}

static bool read_text(const proto_u64 *record, struct proto_text *text)
{
    bool whole = proto_record_read(record, text, sizeof *text);
    text->value[sizeof text->value - 1] = '\0';
    return whole;
}

static bool holds_at(const struct proto_text *text, uint64_t frame)
{
    return frame >= text->from_frame && frame < text->until_frame;
}

void keys_add_strings(const struct keys *keys, uint64_t frame, cJSON *out)
{
    struct proto_text text;
    uint64_t changed_since = 0;
    for (uint32_t i = 0; i < keys->count; i++) {
        if (keys->known[i].type != PROTO_KEY_STRING)
            continue;
        if (!read_text(keys->shm->texts[i], &text) || text.from_frame > frame)
            changed_since |= UINT64_C(1) << i;
        else if (text.value[0])
            json_add_text(out, keys->known[i].name, text.value);
    }

    /* The game logs the old value before it replaces it, so no change slips between the two. */
    for (size_t i = 0; changed_since && i < PROTO_TEXT_LOG; i++) {
        if (!read_text(keys->shm->old_texts[i], &text) || text.key >= PROTO_KEYS ||
            !(changed_since >> text.key & 1) || !holds_at(&text, frame))
            continue;
        changed_since &= ~(UINT64_C(1) << text.key);
        json_add_text(out, keys->known[text.key].name, text.value);
    }
}

/* Reads a text's key and frames but not its value, which is most of the record. */
static bool read_header(const proto_u64 *record, struct proto_text *text)
{
    return proto_record_read(record, text, offsetof(struct proto_text, value));
}

/* Whether the log still has every old value that held at that frame. */
static bool log_reaches(const struct proto_session *shm, uint64_t frame)
{
    unsigned empty = 0;
    for (size_t i = 0; i < PROTO_TEXT_LOG; i++) {
        struct proto_text text;
        /* One entry may be being written. With two empty ones, the log has never been full. */
        if (read_header(shm->old_texts[i], &text) ? text.until_frame <= frame : ++empty == 2)
            return true;
    }
    return false;
}

bool keys_string_at(const struct keys *keys, uint32_t index, uint64_t frame,
                    struct proto_text *text)
{
    const struct proto_session *shm = keys->shm;
    bool whole = read_text(shm->texts[index], text);
    if (whole && text->from_frame <= frame) {
        text->until_frame = UINT64_MAX;
        return true;
    }

    uint64_t next_frame = whole ? text->from_frame : UINT64_MAX;
    for (size_t i = 0; i < PROTO_TEXT_LOG; i++) {
        if (!read_header(shm->old_texts[i], text) || text->key != index)
            continue;
        if (text->from_frame > frame)
            next_frame = min_u64(next_frame, text->from_frame);
        else if (holds_at(text, frame) && read_text(shm->old_texts[i], text) &&
                 text->key == index && holds_at(text, frame))
            return true;
    }
    /* The game does not log that a string was unset, so that looks like an overwritten entry. */
    *text = (struct proto_text){.until_frame = next_frame};
    return log_reaches(shm, frame);
}

void keys_add_gauges(const struct keys *keys, cJSON *out, struct key_totals *totals)
{
    *totals = (struct key_totals){.count = keys->count};
    for (uint32_t i = 0; i < keys->count; i++) {
        const struct key *key = &keys->known[i];
        uint64_t number = proto_observe(&keys->shm->keys[i].number);
        if (key->type == PROTO_KEY_INT)
            json_add_int(out, key->name, (int64_t)number);
        else if (key->type == PROTO_KEY_NUMBER)
            json_add_float(out, key->name, proto_to_double(number));
        else if (key->type == PROTO_KEY_BYTES)
            json_add_mib(out, key->name, number);
        else if (key->type == PROTO_KEY_BYTE_COUNTER)
            totals->bytes[i] = number;
    }
}

void keys_add_counters(const struct keys *keys, const struct key_totals *before,
                       const struct key_totals *now, cJSON *out)
{
    for (uint32_t i = 0; i < now->count; i++)
        if (keys->known[i].type == PROTO_KEY_BYTE_COUNTER)
            json_add_mib(out, keys->known[i].name, now->bytes[i] - before->bytes[i]);
}

void keys_read_id(const struct keys *keys, unsigned index, uint64_t frame,
                  char out[PROTO_TEXT_SIZE])
{
    struct proto_text text;
    if (!read_text(keys->shm->texts[index], &text))
        return;
    bool found = text.from_frame <= frame;
    for (size_t i = 0; !found && i < PROTO_TEXT_LOG; i++)
        found = read_text(keys->shm->old_texts[i], &text) && text.key == index &&
                holds_at(&text, frame);
    snprintf(out, PROTO_TEXT_SIZE, "%s", found ? text.value : "");
}
