#include "daemon/report/frame_parts.h"

#include <stdlib.h>

#include "daemon/report/cause_totals.h"
#include "daemon/report/statistics.h"

#define MAX_BYTES 12000U
#define LABELS (STRING_UNKNOWN + 1)

/* The frames at which a string had one value. */
struct frame_set {
    struct window *times;
    struct cause_totals causes;
    uint64_t began_ns; /* played in the window before its first frame */
};

struct part_list {
    struct buffer text;
    /* A value did not fit. No more strings are split, since each costs a pass over the window. */
    bool full;
};

static void distribute(const struct window *window, const struct window_string *string,
                       struct frame_set sets[LABELS])
{
    for (unsigned label = 0; label < LABELS; label++) {
        sets[label] = (struct frame_set){.began_ns = UINT64_MAX};
        sets[label].times = xcalloc(1, sizeof(struct window));
        sets[label].times->threshold_ns = window->threshold_ns;
    }
    uint64_t played_ns = 0;
    for (uint32_t i = 0; i < window_frames(window); i++) {
        struct frame_set *set = &sets[window_string_label(string, i)];
        set->began_ns = min_u64(set->began_ns, played_ns);
        window_add(set->times, FAMILY_CPU, window->series[FAMILY_CPU].ns[i]);
        window_add(set->times, FAMILY_PRESENT, window->series[FAMILY_PRESENT].ns[i]);
        played_ns += window->series[FAMILY_PRESENT].ns[i];
    }
    const struct series *gpu = &window->series[FAMILY_GPU];
    for (uint32_t i = 0; i < gpu->summary.frames; i++)
        window_add(sets[window_string_label(string, window->gpu_positions[i])].times, FAMILY_GPU,
                   gpu->ns[i]);
    struct hiccup_cursor cursor = {0};
    while (window_next_hiccup(window, &cursor))
        cause_totals_add(&sets[window_string_label(string, cursor.position)].causes, cursor.cause,
                         cursor.interval_ns);
}

/* Takes over `part`. Returns its text, which the caller frees. */
static char *print_part(cJSON *part)
{
    char *text = json_print(part);
    cJSON_Delete(part);
    return text;
}

static cJSON *new_part(const struct window_string *string)
{
    cJSON *part = cJSON_CreateObject();
    json_add_text(part, "key", string->name);
    return part;
}

/* `properties` are the whole window's. Returns NULL for a set without frames. */
static char *print_set(const struct window_string *string, unsigned label, struct frame_set *set,
                       const cJSON *properties)
{
    if (!window_frames(set->times))
        return NULL;
    cJSON *part = new_part(string);
    json_add_text(part, "value", label == STRING_UNKNOWN ? NULL : string->values[label]);
    json_add_float(part, FIELD(session_played_seconds),
                   json_get_number(properties, FIELD(session_played_seconds), 0) +
                       (double)set->began_ns / 1e9);
    statistics_add_part(set->times, part);
    if (json_get(properties, FIELD(hiccups_cause_unknown)))
        cause_totals_describe(&set->causes, false, part);
    return print_part(part);
}

static size_t total_size(char *const texts[LABELS])
{
    size_t size = 0;
    for (unsigned label = 0; label < LABELS; label++)
        size += texts[label] ? strlen(texts[label]) + strlen(",") : 0;
    return size;
}

/* STRING_UNKNOWN if no value is left. */
static unsigned least_played(const struct frame_set sets[LABELS], char *const texts[LABELS])
{
    unsigned least = STRING_UNKNOWN;
    for (unsigned label = 0; label < STRING_UNKNOWN; label++)
        if (texts[label] && (least == STRING_UNKNOWN || window_played_ns(sets[label].times) <=
                                                            window_played_ns(sets[least].times)))
            least = label;
    return least;
}

static void move_frames(struct frame_set *to, struct frame_set *from)
{
    window_append(to->times, from->times);
    to->began_ns = min_u64(to->began_ns, from->began_ns);
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        to->causes.counts[cause] += from->causes.counts[cause];
        to->causes.ns[cause] += from->causes.ns[cause];
    }
}

/* Moves the least played values to the unknown set until the texts fit. False if none had to go. */
static bool drop_values(struct frame_set sets[LABELS], char *texts[LABELS], size_t used_bytes)
{
    bool dropped = false;
    unsigned least;
    while (used_bytes + total_size(texts) > MAX_BYTES &&
           (least = least_played(sets, texts)) != STRING_UNKNOWN) {
        move_frames(&sets[STRING_UNKNOWN], &sets[least]);
        free(texts[least]);
        texts[least] = NULL;
        dropped = true;
    }
    return dropped;
}

/* Prints as many of the string's values as fit. Returns false if that is none. */
static bool print_values(const struct window *window, const struct window_string *string,
                         const cJSON *properties, struct part_list *list)
{
    struct frame_set sets[LABELS];
    char *texts[LABELS];
    distribute(window, string, sets);
    for (unsigned label = 0; label < LABELS; label++)
        texts[label] = print_set(string, label, &sets[label], properties);

    /* The unknown set's text grows with the frames that it gains, so check again. */
    while (drop_values(sets, texts, list->text.size)) {
        list->full = true;
        free(texts[STRING_UNKNOWN]);
        texts[STRING_UNKNOWN] =
            print_set(string, STRING_UNKNOWN, &sets[STRING_UNKNOWN], properties);
    }

    bool has_value = least_played(sets, texts) != STRING_UNKNOWN;
    for (unsigned label = 0; label < LABELS; label++) {
        if (texts[label] && has_value)
            buffer_printf(&list->text, ",%s", texts[label]);
        free(texts[label]);
        window_free(sets[label].times);
    }
    return has_value;
}

static void print_string(const struct window *window, const struct window_string *string,
                         const cJSON *properties, struct part_list *list)
{
    if (string->run_count == 1 && string->runs[0].label != STRING_UNKNOWN)
        return;
    bool may_split = string->value_count && !string->changed_too_often && !list->full;
    if (may_split && print_values(window, string, properties, list))
        return;
    char *text = print_part(new_part(string));
    buffer_printf(&list->text, ",%s", text);
    free(text);
}

/* Strings of a lower rank get their room first. */
static unsigned rank_of(const struct window_string *string)
{
    return strcmp(string->name, "scene") ? 1 + string->value_count : 0;
}

void frame_parts_add(const struct window *window, cJSON *properties)
{
    const struct window_strings *strings = &window->strings;
    struct part_list list = {0};
    for (unsigned rank = 0; rank <= 1 + PARTS_MAX_VALUES; rank++)
        for (size_t i = 0; i < strings->count; i++)
            if (rank_of(&strings->items[i]) == rank)
                print_string(window, &strings->items[i], properties, &list);
    if (!list.text.size)
        return;
    list.text.data[0] = '[';
    buffer_add_text(&list.text, "]");
    json_add_text(properties, FIELD(frame_parts), list.text.data);
    buffer_free(&list.text);
}
