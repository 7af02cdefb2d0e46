#include "daemon/report/saved_window.h"

#include <endian.h>
#include <stdlib.h>

/*
 * Part of the store's format: these little-endian words, and then each family's times. 0.1.0 ends
 * there. Next come the position of each GPU time, the size of a JSON object with the strings and
 * the hiccups, and that object. A later release may add bytes after it, and this one passes over
 * them.
 */
enum {
    SAVED_THRESHOLD,
    SAVED_CPU_MEASURED,
    SAVED_FIRST_FRAME,
    SAVED_LAST_FRAME,
    SAVED_LOST,
    SAVED_INVALID,
    SAVED_FRAMES,
    SAVED_WORDS = SAVED_FRAMES + FAMILIES,
};

static void save_words(struct buffer *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_add(out, &(uint64_t){htole64(words[i])}, sizeof(uint64_t));
}

void window_save(const struct window *window, struct buffer *out)
{
    uint64_t header[SAVED_WORDS] = {
        [SAVED_THRESHOLD] = proto_from_double(window->threshold_ns),
        [SAVED_CPU_MEASURED] = window->cpu_measured,
        [SAVED_FIRST_FRAME] = window->first_frame,
        [SAVED_LAST_FRAME] = window->last_frame,
        [SAVED_LOST] = window->lost,
        [SAVED_INVALID] = window->invalid,
    };
    for (size_t family = 0; family < FAMILIES; family++)
        header[SAVED_FRAMES + family] = window->series[family].summary.frames;
    save_words(out, header, SAVED_WORDS);
    for (size_t family = 0; family < FAMILIES; family++)
        save_words(out, window->series[family].ns, window->series[family].summary.frames);

    for (uint32_t i = 0; i < window->series[FAMILY_GPU].summary.frames; i++)
        save_words(out, &(uint64_t){window->gpu_positions[i]}, 1);
    cJSON *object = cJSON_CreateObject();
    window_strings_save(&window->strings, object);
    window_hiccups_save(&window->hiccups, object);
    char *json = json_print(object);
    save_words(out, &(uint64_t){strlen(json)}, 1);
    buffer_add_text(out, json);
    free(json);
    cJSON_Delete(object);
}

static uint64_t word_at(const void *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)bytes + index * sizeof word, sizeof word);
    return le64toh(word);
}

/* Reads what follows the times. Returns false if it is missing or damaged. */
static bool load_details(struct window *window, const char *bytes, size_t size)
{
    uint32_t gpu_frames = window->series[FAMILY_GPU].summary.frames;
    size_t json_offset = (gpu_frames + 1) * sizeof(uint64_t);
    if (size < json_offset || word_at(bytes, gpu_frames) > size - json_offset)
        return false;
    cJSON *object = json_parse_verbatim(bytes + json_offset, (size_t)word_at(bytes, gpu_frames));
    if (!object)
        return false;
    for (uint32_t i = 0; i < gpu_frames; i++)
        window->gpu_positions[i] = (uint32_t)word_at(bytes, i);
    window_strings_load(&window->strings, object);
    window_hiccups_load(&window->hiccups, object);
    cJSON_Delete(object);
    return true;
}

struct window *window_load(const void *bytes, size_t size)
{
    if (size < SAVED_WORDS * sizeof(uint64_t))
        return NULL;
    uint64_t frames = word_at(bytes, SAVED_FRAMES + FAMILY_PRESENT);
    uint64_t gpu_frames = word_at(bytes, SAVED_FRAMES + FAMILY_GPU);
    if (frames >= WINDOW_MAX_FRAMES || word_at(bytes, SAVED_FRAMES + FAMILY_CPU) != frames ||
        gpu_frames > frames || size < (SAVED_WORDS + 2 * frames + gpu_frames) * sizeof(uint64_t))
        return NULL;

    struct window *window = xcalloc(1, sizeof *window);
    *window = (struct window){
        .threshold_ns = proto_to_double(word_at(bytes, SAVED_THRESHOLD)),
        .cpu_measured = word_at(bytes, SAVED_CPU_MEASURED),
        .first_frame = word_at(bytes, SAVED_FIRST_FRAME),
        .last_frame = word_at(bytes, SAVED_LAST_FRAME),
        .lost = word_at(bytes, SAVED_LOST),
        .invalid = word_at(bytes, SAVED_INVALID),
    };
    size_t next = SAVED_WORDS;
    for (enum family family = 0; family < FAMILIES; family++)
        for (uint64_t left = word_at(bytes, SAVED_FRAMES + family); left; left--)
            window_add(window, family, word_at(bytes, next++));
    size_t used = next * sizeof(uint64_t);
    if (!load_details(window, (const char *)bytes + used, size - used))
        window->strings.unknown_at_first = true;
    return window;
}
