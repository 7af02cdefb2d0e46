/* Everything but zones: marks, plots, messages, allocations and GPU passes. */
#include "client/profile/recorder.h"
#include "proto/private.h"

#define PLOT_FORMATS 512U
#define FORMAT_MASK 3U

_Static_assert(HICCUP_PLOT_NUMBER == PROFILE_FORMAT_NUMBER &&
                   HICCUP_PLOT_BYTES == PROFILE_FORMAT_BYTES &&
                   HICCUP_PLOT_PERCENT == PROFILE_FORMAT_PERCENT,
               "the protocol passes formats through");

/* Each slot is a name's hash, with the format in its low bits. It works before hiccup_init(). */
static proto_u32 plot_formats[PLOT_FORMATS];

void writer_put_payload(const struct writer *writer, enum profile_kind kind, uint32_t name,
                        const void *payload, size_t size)
{
    struct profile_track *track = writer->track;
    const unsigned char *bytes = payload;
    uint64_t head = proto_peek(&track->head);
    proto_publish(&track->ring[head++ % PROFILE_RING_WORDS],
                  profile_word(kind, name, profile_ticks(writer->clock)));
    for (size_t done = 0; done < size; done += PROFILE_DATA_BYTES) {
        uint64_t word = 0;
        for (size_t i = 0; i < PROFILE_DATA_BYTES && done + i < size; i++)
            word |= (uint64_t)bytes[done + i] << 8 * i;
        proto_publish(&track->ring[head++ % PROFILE_RING_WORDS], word);
    }
    proto_publish(&track->head, head);
}

void hiccup_profile_frame(const char *name)
{
    const struct writer *writer = writer_get();
    if (writer)
        writer_put(writer, PROFILE_MARK, name ? name_intern(writer->shm, name) : 0);
}

/* Returns the name's slot, or NULL. With `claim`, a new name gets a free slot. */
static proto_u32 *format_slot(const char *name, bool claim)
{
    /* Names that are cut to the same text are one plot. */
    char interned[PROFILE_NAME_SIZE];
    proto_text_copy(interned, sizeof interned, name);
    uint32_t hash = text_hash(interned), key = (hash | 4) & ~FORMAT_MASK;
    for (uint32_t i = 0; i < PLOT_FORMATS; i++) {
        proto_u32 *slot = &plot_formats[(hash + i) % PLOT_FORMATS];
        uint32_t found = proto_peek(slot);
        if (!found && !claim)
            break;
        if ((!found && atomic_compare_exchange_strong(slot, &found, key)) ||
            (found & ~FORMAT_MASK) == key)
            return slot;
    }
    return NULL;
}

void hiccup_profile_plot_config(const char *name, int format)
{
    proto_u32 *slot = name && (unsigned)format <= FORMAT_MASK ? format_slot(name, true) : NULL;
    if (slot)
        proto_publish(slot, (proto_peek(slot) & ~FORMAT_MASK) | (uint32_t)format);
}

void hiccup_profile_plot(const char *name, double value)
{
    const struct writer *writer = writer_get();
    if (!writer || !name)
        return;
    const proto_u32 *slot = format_slot(name, false);
    unsigned char payload[sizeof value + 1];
    memcpy(payload, &value, sizeof value);
    payload[sizeof value] = slot ? proto_peek(slot) & FORMAT_MASK : HICCUP_PLOT_NUMBER;
    writer_put_payload(writer, PROFILE_PLOT, name_intern(writer->shm, name), payload,
                       sizeof payload);
}

void hiccup_profile_message(const char *text, uint32_t color)
{
    const struct writer *writer = writer_get();
    if (!writer || !text)
        return;
    char payload[PROFILE_PAYLOAD_BYTES];
    size_t length = proto_text_fit(text, PROFILE_TEXT_SIZE);
    memcpy(payload, &color, sizeof color);
    memcpy(payload + sizeof color, text, length);
    writer_put_payload(writer, PROFILE_MESSAGE, 0, payload, sizeof color + length);
}

/* Kept per frame, so that a window's sum does not depend on when it is read. NULL in a pause. */
static struct profile_tally *current_alloc_counts(void)
{
    const struct writer *writer = writer_get();
    if (!writer || hiccup_private_v1.paused())
        return NULL;
    uint64_t frame = hiccup_private_v1.last_frame() + 1;
    uint64_t stamp = profile_tally_stamp(proto_peek(&writer->track->session), frame);
    struct profile_tally *counts = &writer->track->tallies[frame % PROFILE_TALLIES];
    if (proto_peek(&counts->stamp) != stamp) {
        proto_publish(&counts->stamp, 0);
        proto_publish(&counts->bytes, 0);
        proto_publish(&counts->allocations, 0);
        proto_publish(&counts->frees, 0);
        proto_publish(&counts->stamp, stamp);
        proto_publish(&writer->track->allocates, 1);
    }
    return counts;
}

void hiccup_profile_alloc(const void *pointer, size_t size)
{
    struct profile_tally *counts = pointer ? current_alloc_counts() : NULL;
    if (!counts)
        return;
    proto_publish(&counts->bytes, proto_peek(&counts->bytes) + size);
    proto_publish(&counts->allocations, proto_peek(&counts->allocations) + 1);
}

void hiccup_profile_free(const void *pointer)
{
    struct profile_tally *counts = pointer ? current_alloc_counts() : NULL;
    if (counts)
        proto_publish(&counts->frees, proto_peek(&counts->frees) + 1);
}

/* GPU passes have their own ring: they arrive frames late, when a busy track may have wrapped. */
void hiccup_profile_gpu_pass(struct hiccup_profile_queue *queue, const char *name, uint64_t frame,
                             uint64_t begin_ns, uint64_t end_ns, int calibrated)
{
    const struct writer *writer = writer_get();
    if (!writer)
        return;
    struct profile_pass pass = {
        .frame = frame,
        .begin_ns = begin_ns,
        .end_ns = end_ns,
        .session = proto_peek(&writer->track->session),
        .queue = (uint16_t)name_intern(writer->shm, queue->name),
        .calibrated = calibrated != 0,
    };
    proto_text_copy(pass.name, sizeof pass.name, name);
    uint64_t number = ++writer->shm->pass_count;
    proto_record_write(writer->shm->passes[number % PROFILE_PASSES], number, &pass, sizeof pass);
}
