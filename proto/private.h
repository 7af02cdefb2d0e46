/*
 * How hiccup's own add-on libraries, its layer and its tool reach the session inside the client.
 * It is not installed and not for games. The struct must never change: games ship the differential
 * timer's source, which may be linked with any later client, and a copy relocation fixes this
 * object's size. What a later release needs goes into a hiccup_private_v2 beside it.
 */
#ifndef PROTO_PRIVATE_H
#define PROTO_PRIVATE_H

#include "proto/message.h"
#include "proto/uuid.h"

struct hiccup_private {
    /* hiccup_init for another enum proto_source. */
    int (*init)(const char *app_name, const char *app_version, uint32_t source);

    /*
     * A word that differs for each session, and is 0 outside one and in a forked child. The pointer
     * stays valid until the process ends. NULL if there is no memory for it.
     */
    const proto_u32 *(*session_serial)(void);

    /*
     * Memory that the daemon maps too, whenever it is connected. It is zeroed at first, and each
     * later call in this process returns the same mapping, which is never unmapped. A forked child
     * does not inherit it: touch it only while the serial is the one seen before this call.
     * NULL outside a session or on failure.
     */
    void *(*share)(uint32_t addon, size_t size);

    /* hiccup_frame_submit with every field: PROTO_FRAME_* flags, and 0 as `end_ns` for "now". */
    uint64_t (*submit)(uint64_t cpu_ns, uint64_t interval_ns, uint64_t wait_ns, uint64_t end_ns,
                       uint32_t flags);

    /* The id of the last frame that ended. The current frame, if recorded, gets the next id. */
    uint64_t (*last_frame)(void);
    bool (*paused)(void);

    /*
     * hiccup_pause and hiccup_resume for the reserved PROTO_PAUSE_* reasons. PROTO_PAUSE_DT also
     * holds for a session that starts later, and its resume waits for three more frames to end:
     * a pipelined engine submits the last frames of a run that late.
     */
    void (*pause)(unsigned reasons);
    void (*resume)(unsigned reasons);

    /* Asks the daemon to read now. One system call that never blocks. */
    void (*wake)(void);

    /* Whether a daemon is connected. It checks the socket at most once a second. */
    bool (*connected)(void);

    /* The session_id of the events, or "" outside a session. */
    void (*session_id)(char out[PROTO_UUID_SIZE]);
};

extern __attribute__((visibility("default"))) const struct hiccup_private hiccup_private_v1;

#endif
