/* Replays a recording into nested spans of time. Even corrupt input gives a valid timeline. */
#ifndef DAEMON_PROBES_PROFILE_TIMELINE_H
#define DAEMON_PROBES_PROFILE_TIMELINE_H

#include "common/base/buffer.h"
#include "daemon/probes/profile/recording.h"

/* Lanes, spans and tags refer to each other by index, and to texts by offset. 0 is none. */

/* A thread or a fiber. Its spans nest. */
struct lane {
    uint32_t name;
    uint32_t tid;
    bool is_fiber;

    /* State during playback. */
    bool lacks_start; /* zones that began before since_ns may still end */
    uint32_t top;
    int64_t since_ns;
    int64_t now_ns;
    int64_t until_ns;
    int64_t unclaimed_ns; /* self time of a zone that began before since_ns */
};

/* A zone, or on a thread's lane also the time for which it ran a fiber. */
struct span {
    int64_t begin_ns;
    int64_t end_ns;
    int64_t self_ns; /* on the thread and in the frame of the focus */
    uint32_t name;
    uint32_t site; /* its name in the recorder, whatever it was renamed to; 0 for a fiber */
    uint32_t lane;
    uint32_t parent;
    uint32_t last_tag;
    bool partial; /* its beginning or its end is not known */
};

struct tag {
    uint32_t key;
    uint32_t value;
    uint32_t previous;
};

/* A frame mark, a plotted value or a message. */
struct moment {
    int64_t ns;
    double value;
    enum profile_kind kind;
    uint32_t style; /* a plot's format, or a message's colour */
    uint32_t text;
    uint32_t lane;
};

struct timeline_focus {
    int64_t from_ns; /* what ends before this or begins after to_ns may be left out */
    int64_t to_ns;
    uint32_t tid;
    int64_t frame_begin_ns;
    int64_t frame_end_ns;
};

/* The arrays are buffers of the structs above. */
struct timeline {
    struct timeline_focus focus;
    struct buffer lanes;
    struct buffer spans;
    struct buffer tags;
    struct buffer moments;
    struct buffer texts;

    uint32_t open_zone;  /* a text: the focus thread's innermost zone, when it was copied */
    int64_t unseen_ns;   /* time in the focus frame that the ring has overwritten */
    uint32_t full_rings; /* rings that have overwritten events after from_ns */
    uint32_t unbalanced; /* zones since from_ns that never ended, or ended without a beginning */
};

#define TIMELINE_COUNT(array, type) ((uint32_t)((array).size / sizeof(type)))
#define TIMELINE_AT(array, type, index) ((type *)(void *)(array).data + (index))

static inline const char *timeline_text(const struct timeline *timeline, uint32_t offset)
{
    return timeline->texts.data + offset;
}

void timeline_play(struct timeline *out, const struct recording *recording,
                   const struct recorder *recorder, const struct timeline_focus *focus);
void timeline_free(struct timeline *timeline);

/*
 * Returns the zone name with the most self time in the focus frame. Returns NULL if there is none,
 * or if unseen_ns is larger than that time, since another zone might then be the real cause.
 */
const char *timeline_blame(const struct timeline *timeline, uint64_t *self_ns);

#endif
