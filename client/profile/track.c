/* Giving each thread a track, from its first event in a session until it exits. */
#include <sys/syscall.h>

#include "client/profile/recorder.h"
#include "proto/private.h"

static const proto_u32 no_session;
const proto_u32 *recorder_serial = &no_session;
_Thread_local struct writer recorder_writer __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;

static uint32_t choose_clock(void)
{
    return clock_source_is(PROFILE_CLOCK_SOURCE) ? PROFILE_CLOCK_COUNTER : PROFILE_CLOCK_MONOTONIC;
}

static void init_shared_memory(struct proto_profile *shm)
{
    uint32_t unset = PROFILE_CLOCK_UNSET;
    if (proto_observe(&shm->clock) == unset)
        atomic_compare_exchange_strong(&shm->clock, &unset, choose_clock());
    proto_publish(&shm->version, PROFILE_VERSION);
}

/* Takes the lowest free track, so that memory grows only with the threads alive at once. */
static struct profile_track *claim_track(struct proto_profile *shm, uint32_t serial)
{
    for (uint32_t i = 0; i < PROFILE_TRACKS; i++) {
        uint32_t owner = proto_observe(&shm->tracks[i].owner);
        /* Serials grow, and the tracks of an earlier session are free. */
        if (owner >= serial ||
            !atomic_compare_exchange_strong(&shm->tracks[i].owner, &owner, serial))
            continue;
        uint32_t used = proto_peek(&shm->tracks_used);
        while (used <= i && !atomic_compare_exchange_weak(&shm->tracks_used, &used, i + 1))
            continue;
        return &shm->tracks[i];
    }
    shm->threads_lost++;
    return NULL;
}

static void take_track(struct writer *writer)
{
    char session_id[PROTO_UUID_SIZE];
    hiccup_private_v1.session_id(session_id);
    writer->shm = hiccup_private_v1.share(PROTO_ADDON_PROFILE, sizeof *writer->shm);
    if (!writer->shm || proto_observe(recorder_serial) != writer->serial)
        return;
    init_shared_memory(writer->shm);
    struct profile_track *track = claim_track(writer->shm, writer->serial);
    if (!track)
        return;

    uint32_t session = profile_session_tag(session_id);
    if (proto_peek(&track->session) != session)
        proto_publish(&track->first, proto_peek(&track->head));
    proto_publish(&track->tid, (uint32_t)syscall(SYS_gettid));
    proto_publish(&track->name, *writer->name ? name_intern(writer->shm, writer->name) : 0);
    proto_publish(&track->fiber, 0);
    proto_publish(&track->open_zone, 0);
    proto_publish(&track->session, session);
    writer->clock = proto_peek(&writer->shm->clock);
    writer->track = track;
    pthread_setspecific(exit_key, writer);
}

void writer_switch_session(struct writer *writer)
{
    /* Set these first, so that an allocation hook which runs below does not recurse into here. */
    writer->track = NULL;
    writer->serial = proto_observe(recorder_serial);
    if (!writer->serial || writer->exited)
        return;
    struct caller caller = caller_save();
    take_track(writer);
    caller_restore(caller);
}

/* Runs at thread exit. The events stay in the ring, and the track's next owner appends to them. */
static void release_track(void *context)
{
    struct writer *writer = context;
    writer->exited = true;
    if (!writer_get())
        return;
    hiccup_profile_fiber_leave();
    struct profile_track *track = writer->track;
    uint32_t tid = proto_peek(&track->tid), serial = writer->serial;
    writer_put_payload(writer, PROFILE_EXIT, proto_peek(&track->name), &tid, sizeof tid);
    proto_publish(&track->open_zone, 0);
    writer->track = NULL;
    atomic_compare_exchange_strong(&track->owner, &serial, 0);
}

void hiccup_profile_thread(const char *name)
{
    if (!name)
        return;
    struct writer *writer = &recorder_writer;
    proto_text_copy(writer->name, sizeof writer->name, name);
    if (writer_get())
        proto_publish(&writer->track->name, name_intern(writer->shm, writer->name));
}

/* Runs at load time, since first use may be an allocation hook inside the client's own set-up. */
__attribute__((constructor(101))) static void load(void)
{
    const proto_u32 *serial = hiccup_private_v1.session_serial();
    if (serial && pthread_key_create(&exit_key, release_track) == 0)
        recorder_serial = serial;
}

/* If a plug-in that contains this library is unloaded, exiting threads must not call into it. */
__attribute__((destructor(101))) static void unload(void)
{
    if (recorder_serial != &no_session)
        pthread_key_delete(exit_key);
}
