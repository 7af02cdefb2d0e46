/* The recorder's state in the game's process. */
#ifndef CLIENT_PROFILE_RECORDER_H
#define CLIENT_PROFILE_RECORDER_H

#define HICCUP_PROFILE
#include <hiccup_profile.h>

#include "client/base.h"
#include "proto/profile.h"
#include "proto/text.h"

#pragma GCC visibility push(hidden)

#define THREAD_NAME_SIZE 32

/* Per-thread state. It is small because a library loaded with dlopen() gets little static TLS. */
struct writer {
    struct profile_track *track; /* NULL while this thread records nothing */
    struct proto_profile *shm;
    uint32_t serial; /* of the session that `track` and `shm` belong to */
    uint32_t clock;
    uint32_t zone_before_fiber;
    bool exited;
    char name[THREAD_NAME_SIZE];
};

/* The other TLS models may allocate, which an allocation hook cannot afford. */
extern _Thread_local struct writer recorder_writer __attribute__((tls_model("initial-exec")));
extern const proto_u32 *recorder_serial;

/* track.c: leaves the thread's last session, and takes a track in the current one, if any. */
void writer_switch_session(struct writer *writer);

/* Returns the calling thread's writer, or NULL if the thread records nothing. */
static inline struct writer *writer_get(void)
{
    struct writer *writer = &recorder_writer;
    if (__builtin_expect(writer->serial != proto_peek(recorder_serial), 0))
        writer_switch_session(writer);
    return writer->track ? writer : NULL;
}

/* Release stores, so a reader that sees a new word also sees the head from before that word. */
static inline void writer_put(const struct writer *writer, enum profile_kind kind, uint32_t name)
{
    struct profile_track *track = writer->track;
    uint64_t head = proto_peek(&track->head);
    proto_publish(&track->ring[head % PROFILE_RING_WORDS],
                  profile_word(kind, name, profile_ticks(writer->clock)));
    proto_publish(&track->head, head + 1);
}

/* events.c. The payload has at most PROFILE_PAYLOAD_BYTES. */
void writer_put_payload(const struct writer *writer, enum profile_kind kind, uint32_t name,
                        const void *payload, size_t size);

/* names.c */
uint32_t name_intern(struct proto_profile *shm, const char *text);

/* Tags a name's number with the session's serial, because a forked child numbers names afresh. */
static inline uint32_t name_for_session(const struct writer *writer, uint32_t name)
{
    return writer->serial << PROFILE_NAME_BITS | name;
}

/* Undoes name_for_session(). Returns 0 if the word was tagged in another session. */
static inline uint32_t name_in_session(const struct writer *writer, uint32_t word)
{
    uint32_t name = word ^ name_for_session(writer, 0);
    return name < PROFILE_NAMES ? name : 0;
}

#pragma GCC visibility pop
#endif
