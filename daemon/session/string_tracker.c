#include "daemon/session/string_tracker.h"

#include <stdlib.h>

#include "common/base/text.h"

void string_tracker_reset(struct string_tracker *tracker)
{
    *tracker = (struct string_tracker){0};
}

/* Returns the frame at which to look again. */
static uint64_t look_up(const struct keys *keys, uint32_t index, const struct frame *frame,
                        struct window_strings *strings)
{
    struct proto_text text;
    char *value = keys_string_at(keys, index, frame->id, &text) ? text_valid(text.value) : NULL;
    bool followed = window_strings_set(strings, keys->known[index].name, frame->position, value);
    free(value);
    return followed ? text.until_frame : UINT64_MAX;
}

void string_tracker_add_frame(struct string_tracker *tracker, const struct keys *keys,
                              const struct frame *frame, struct window_strings *strings)
{
    if (frame->position == 0)
        string_tracker_reset(tracker);
    if (frame->id < tracker->first_due)
        return;
    tracker->first_due = UINT64_MAX;
    for (uint32_t i = 0; i < keys->count; i++) {
        if (keys->known[i].type != PROTO_KEY_STRING)
            continue;
        if (frame->id >= tracker->due[i])
            tracker->due[i] = look_up(keys, i, frame, strings);
        tracker->first_due = min_u64(tracker->first_due, tracker->due[i]);
    }
}
