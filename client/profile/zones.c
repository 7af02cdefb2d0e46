/* Zones, and the fibers that carry them from thread to thread. */
#include "client/profile/recorder.h"

__attribute__((noinline, cold)) static uint32_t intern_site_name(const struct writer *writer,
                                                                 struct hiccup_profile_site *site)
{
    uint32_t name = name_intern(writer->shm, site->name ? site->name : "");
    __atomic_store_n(&site->cached, name_for_session(writer, name), __ATOMIC_RELEASE);
    return name;
}

/* The handle packs the serial, the parent's name and the zone's, so no zone stack is needed. */
hiccup_profile_zone hiccup_profile_begin(struct hiccup_profile_site *site)
{
    const struct writer *writer = writer_get();
    if (!writer)
        return 0;
    uint32_t name = name_in_session(writer, __atomic_load_n(&site->cached, __ATOMIC_ACQUIRE));
    if (!name)
        name = intern_site_name(writer, site);
    uint32_t parent = proto_peek(&writer->track->open_zone);
    proto_publish(&writer->track->open_zone, name);
    writer_put(writer, PROFILE_BEGIN, name);
    return (uint64_t)writer->serial << 32 | parent << PROFILE_NAME_BITS | name;
}

void hiccup_profile_close(hiccup_profile_zone zone)
{
    const struct writer *writer = writer_get();
    if (!writer || zone >> 32 != writer->serial)
        return;
    writer_put(writer, PROFILE_END, zone % PROFILE_NAMES);
    proto_publish(&writer->track->open_zone, (zone >> PROFILE_NAME_BITS) % PROFILE_NAMES);
}

/* Dynamic names go in the ring: an hour of asset names would fill the table of names. */
void hiccup_profile_rename(const char *name)
{
    const struct writer *writer = writer_get();
    if (writer && name)
        writer_put_payload(writer, PROFILE_RENAME, 0, name,
                           proto_text_fit(name, PROFILE_TEXT_SIZE));
}

void hiccup_profile_tag(const char *key, const char *value)
{
    const struct writer *writer = writer_get();
    if (writer && key && value)
        writer_put_payload(writer, PROFILE_TAG, name_intern(writer->shm, key), value,
                           proto_text_fit(value, PROFILE_TEXT_SIZE));
}

void hiccup_profile_fiber_leave(void)
{
    const struct writer *writer = writer_get();
    uint32_t fiber = writer ? proto_peek(&writer->track->fiber) % PROFILE_NAMES : 0;
    if (!fiber)
        return;
    struct profile_track *track = writer->track;
    proto_publish(&writer->shm->fiber_zones[fiber],
                  name_for_session(writer, proto_peek(&track->open_zone)));
    writer_put(writer, PROFILE_FIBER_LEAVE, fiber);
    proto_publish(&track->fiber, 0);
    proto_publish(&track->open_zone, writer->zone_before_fiber);
}

void hiccup_profile_fiber_enter(const char *name)
{
    hiccup_profile_fiber_leave();
    struct writer *writer = writer_get();
    if (!writer || !name)
        return;
    struct profile_track *track = writer->track;
    uint32_t fiber = name_intern(writer->shm, name);
    uint32_t zone = name_in_session(writer, proto_observe(&writer->shm->fiber_zones[fiber]));
    writer->zone_before_fiber = proto_peek(&track->open_zone);
    writer_put_payload(writer, PROFILE_FIBER_ENTER, fiber, &zone, sizeof zone);
    proto_publish(&track->fiber, fiber);
    proto_publish(&track->open_zone, zone);
}
