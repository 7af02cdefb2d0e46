#include "server/collect/properties.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/histogram.h"
#include "common/events/parts.h"
#include "common/events/stack.h"
#include "server/collect/scan.h"

#define DIGITS "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyz_" DIGITS

/* hiccupd's longest interval is an hour, and so is its longest valid frame. */
#define MAX_FRAME_MS 3.6e6
#define MAX_WINDOW_S 7200.0
/* Two full windows, since cut ones are merged. */
#define MAX_FRAMES (2 * 262144.0)
#define MAX_MEMORY_MIB 1048576.0
#define DAY_S 86400.0
#define MAX_NUMBER 1e15
/* The default threshold. It turns the limit on the hiccups' time into one on their count. */
#define SHORT_HICCUP_MS 50

#define MAX_TEXT_BYTES 1024
#define MAX_WORD_BYTES 32
#define MAX_GPU_PASSES 64
/* The game's own keys, and as many fields of later releases. */
#define MAX_OTHER_KEYS ((size_t)2 * PROTO_KEYS)

#define ID(name) FIELD_INDEX_##name

/* The largest value of a number, or the most bytes of a text. 0 is MAX_NUMBER or MAX_TEXT_BYTES. */
static const double limits[EVENT_FIELDS] = {
    [ID(samples_amount)] = MAX_FRAMES,
    [ID(hiccups_samples_amount)] = MAX_FRAMES,
    [ID(hiccups_with_stack)] = MAX_FRAMES,
    [ID(hiccups_min)] = MAX_FRAME_MS,
    [ID(hiccups_max)] = MAX_FRAME_MS,
    [ID(hiccups_avg)] = MAX_FRAME_MS,
    [ID(min_frame_time)] = MAX_FRAME_MS,
    [ID(max_frame_time)] = MAX_FRAME_MS,
    [ID(mean_frame_time)] = MAX_FRAME_MS,
    [ID(frame_time_percentile_5)... ID(frame_time_percentile_99)] = MAX_FRAME_MS,
    [ID(sample_rate)] = 1,
    [ID(total_time)] = MAX_WINDOW_S,
    [ID(report_index)] = 1e9,
    [ID(frames_missed)] = 1e9,
    [ID(frames_total)... ID(frames_invalid)] = 1e9,
    [ID(session_played_seconds)] = 366 * DAY_S,
    [ID(session_loading_seconds)] = 7 * DAY_S,
    [ID(session_loading_pauses)] = 1e7,
    [ID(duration)] = 30 * DAY_S,
    [ID(hung_for)] = 30 * DAY_S,
    [ID(system_used_memory)] = MAX_MEMORY_MIB,
    [ID(peak_used_memory)] = MAX_MEMORY_MIB,

    [ID(session_id)] = 64,
    [ID(samples)] = 32 * KIB,
    [ID(gpu_samples)] = 32 * KIB,
    [ID(frame_parts)] = 32 * KIB,
};

/* Texts that are one of a few words. A later release may add words, so any short one passes. */
static const bool is_word[EVENT_FIELDS] = {
    [ID(source)] = true,       [ID(window_end)] = true,          [ID(cpu_time_source)] = true,
    [ID(end_reason)] = true,   [ID(present_time_source)] = true, [ID(hiccup_stack_missing)] = true,
    [ID(hiccup_cause)] = true, [ID(worst_hiccup_cause)] = true,  [ID(cause)] = true,
    [ID(bottleneck)] = true,
};

/* A field in one family. Fields that have no family are in the first. */
struct property {
    struct field_name name;
    bool adds_up; /* the parts of a window sum to the window's value */
    unsigned field;
    enum family family;
};

static struct property known[FAMILIES * EVENT_FIELDS];
static size_t known_count;
static struct property *cause_counts[PROTO_CAUSES], *cause_times[PROTO_CAUSES];

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b); /* a property starts with its name */
}

static struct property *find_property(const char *name)
{
    return bsearch(name, known, known_count, sizeof *known, by_name);
}

static void index_properties(void)
{
    for (unsigned field = 0; field < EVENT_FIELDS; field++) {
        bool adds_up = field == ID(total_time) || field == ID(samples_amount) ||
                       field == ID(hiccups_in_thousand_frames) || field == ID(hiccups_time) ||
                       field == ID(hiccups_excess_time);
        for (enum family family = 0; family < (event_fields[field].per_family ? FAMILIES : 1);
             family++)
            known[known_count++] = (struct property){family_field(family, event_fields[field].name),
                                                     adds_up, field, family};
    }
    qsort(known, known_count, sizeof *known, by_name);
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        cause_counts[cause] = find_property(cause_field(cause));
        cause_times[cause] = find_property(cause_time_field(cause).text);
        cause_counts[cause]->adds_up = cause_times[cause]->adds_up = true;
    }
}

/* The known properties of an event, or of one of its parts. */
struct values {
    const cJSON *items[FAMILIES][EVENT_FIELDS];
    double numbers[FAMILIES][EVENT_FIELDS]; /* 0 where absent */
};

#define NUMBER(values, name) ((values)->numbers[0][ID(name)])

PRINTF_LIKE(2, 3) static bool refuse(char *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, REFUSAL_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

/* NaN unless it is a number in JSON's own syntax. cJSON also takes such forms as 01 and 1. */
static double number_of(const cJSON *item)
{
    if (!cJSON_IsRaw(item))
        return NAN;
    const char *digits = item->valuestring + (*item->valuestring == '-');
    size_t whole = strspn(digits, DIGITS);
    if (!whole || (whole > 1 && *digits == '0') ||
        (digits[whole] == '.' && !strspn(digits + whole + 1, DIGITS)))
        return NAN;
    return item->valuedouble;
}

static bool is_text(const cJSON *item, double max_bytes)
{
    return cJSON_IsString(item) && (double)strlen(item->valuestring) <= max_bytes;
}

static bool is_scalar(const cJSON *item)
{
    return cJSON_IsBool(item) || is_text(item, MAX_TEXT_BYTES) || isfinite(number_of(item));
}

static bool is_list_of_flat_objects(const cJSON *list)
{
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > MAX_GPU_PASSES)
        return false;
    for (const cJSON *item = list->child; item; item = item->next) {
        if (!cJSON_IsObject(item))
            return false;
        for (const cJSON *member = item->child; member; member = member->next)
            if (!is_scalar(member))
                return false;
    }
    return true;
}

static bool check_number(const struct property *property, double number, char *why)
{
    double limit = limits[property->field] > 0 ? limits[property->field] : MAX_NUMBER;
    bool whole = event_fields[property->field].type == FIELD_INT;
    /* A game may set this one itself. */
    if (property->field == ID(total_used_memory) && isfinite(number))
        return true;
    return (number >= 0 && number <= limit && (!whole || number == floor(number))) ||
           refuse(why, "%s is not a %snumber from 0 to %.15g", property->name.text,
                  whole ? "whole " : "", limit);
}

static bool check_text(const struct property *property, const cJSON *item, char *why)
{
    double limit = limits[property->field] > 0 ? limits[property->field] : MAX_TEXT_BYTES;
    if (is_word[property->field])
        return (is_text(item, MAX_WORD_BYTES) &&
                !item->valuestring[strspn(item->valuestring, WORD_LETTERS)]) ||
               refuse(why, "%s is not a short lowercase word", property->name.text);
    return is_text(item, limit) ||
           refuse(why, "%s is not a string of at most %.0f bytes", property->name.text, limit);
}

static bool read_known(struct values *values, const struct property *property, const cJSON *item,
                       char *why)
{
    const char *name = property->name.text;
    if (values->items[property->family][property->field])
        return refuse(why, "%s comes twice", name);
    values->items[property->family][property->field] = item;
    switch (event_fields[property->field].type) {
    case FIELD_TEXT:
        return check_text(property, item, why);
    case FIELD_BOOL:
        return cJSON_IsBool(item) || refuse(why, "%s is not true or false", name);
    case FIELD_ARRAY:
        return is_list_of_flat_objects(item) || refuse(why, "%s is not a list of objects", name);
    default:
        values->numbers[property->family][property->field] = number_of(item);
        return check_number(property, number_of(item), why);
    }
}

/* Any other spelling could get the same column as a known property. */
static bool is_key_name(const char *name)
{
    size_t length = strspn(name, WORD_LETTERS);
    return *name >= 'a' && !name[length] && length < PROTO_KEY_SIZE;
}

static bool read_values(struct values *values, const cJSON *object, char *why)
{
    memset(values, 0, sizeof *values);
    const char *others[MAX_OTHER_KEYS];
    size_t other_count = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        const struct property *property = find_property(item->string);
        if (property && !read_known(values, property, item, why))
            return false;
        if (property)
            continue;
        if (!is_key_name(item->string))
            return refuse(why, "a property's name is not of the form [a-z][a-z0-9_]{0,62}");
        if (!is_scalar(item))
            return refuse(why, "a game's key is not a number or a short string");
        if (other_count == MAX_OTHER_KEYS)
            return refuse(why, "it has more than %zu unknown properties", MAX_OTHER_KEYS);
        for (size_t i = 0; i < other_count; i++)
            if (!strcmp(others[i], item->string))
                return refuse(why, "a game's key comes twice");
        others[other_count++] = item->string;
    }
    return true;
}

/* Sums of times that were each rounded may differ a little. */
static bool is_within(double part, double whole)
{
    return part <= whole * 1.001 + 0.01;
}

static bool check_hiccups(const char *name, double count, double time_ms,
                          const struct plausible *plausible, char *why)
{
    if (count > MAX_FRAMES || time_ms > 4 * MAX_WINDOW_S * 1000)
        return refuse(why, "%s stands for more hiccups than a window can hold", name);
    return (time_ms <= plausible->max_hiccups_ms &&
            count <= plausible->max_hiccups_ms / SHORT_HICCUP_MS) ||
           refuse(why, "%s stands for more hiccups than the server's max_hiccup_time allows", name);
}

/* The CPU and GPU times of several frames may overlap, and a histogram's bucket may be wide. */
static double max_frames_ms(const struct values *values, enum family family)
{
    return family == FAMILY_PRESENT ? 2000 * (NUMBER(values, total_time) + 1) : 4000 * MAX_WINDOW_S;
}

static bool check_histogram(const struct values *values, enum family family, char *why)
{
    const cJSON *item = values->items[family][ID(frame_time_histogram)];
    struct histogram_decoded decoded;
    if (!item)
        return true;
    if (histogram_decode(item->valuestring, &decoded) != 0)
        return refuse(why, "%s is not a histogram", item->string);
    double frames = 0, time_ms = 0;
    for (size_t i = 0; i < decoded.size; i++) {
        frames += decoded.entries[i].count;
        time_ms += decoded.entries[i].count * histogram_slot_ms(decoded.entries[i].slot);
    }
    return (frames <= values->numbers[family][ID(samples_amount)] &&
            time_ms <= max_frames_ms(values, family)) ||
           refuse(why, "%s holds more frames or time than its window", item->string);
}

static bool check_family(const struct values *values, enum family family,
                         const struct plausible *plausible, char *why)
{
    const double *numbers = values->numbers[family];
    double count = numbers[ID(hiccups_in_thousand_frames)], time_ms = numbers[ID(hiccups_time)];
    struct field_name name = family_field(family, FIELD(hiccups_time));
    if (count > numbers[ID(samples_amount)] ||
        (family == FAMILY_PRESENT && !is_within(time_ms / 1000, NUMBER(values, total_time))))
        return refuse(why, "%s stands for more frames or time than its window has", name.text);
    if (!is_within(numbers[ID(hiccups_excess_time)], time_ms))
        return refuse(why, "%s is less than its excess time", name.text);
    if (numbers[ID(mean_frame_time)] * numbers[ID(samples_amount)] > max_frames_ms(values, family))
        return refuse(why, "%s stands for more time than its window has",
                      family_field(family, FIELD(mean_frame_time)).text);
    return check_hiccups(name.text, count, time_ms, plausible, why) &&
           check_histogram(values, family, why);
}

static bool check_window(const struct values *values, const struct plausible *plausible, char *why)
{
    for (enum family family = 0; family < FAMILIES; family++)
        if (!check_family(values, family, plausible, why))
            return false;
    double count = 0, time_ms = 0;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        count += values->numbers[0][cause_counts[cause]->field];
        time_ms += values->numbers[0][cause_times[cause]->field];
    }
    if (count > values->numbers[FAMILY_PRESENT][ID(samples_amount)])
        return refuse(why, "the causes stand for more frames than the window has");
    return check_hiccups("a cause", count, time_ms, plausible, why);
}

static bool check_stacks(const struct values *values, char *why)
{
    const char *list = cJSON_GetStringValue(values->items[0][ID(hiccup_modules)]);
    struct stack_modules modules = {0};
    if (list && stack_modules_decode(list, &modules) != 0)
        return refuse(why, "%s is not a list of modules", FIELD(hiccup_modules));
    static const unsigned fields[] = {ID(hiccup_stack), ID(hiccup_holder_stack)};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const cJSON *item = values->items[0][fields[i]];
        struct stack stack;
        if (item && stack_decode(item->valuestring, &modules, &stack) != 0)
            return refuse(why, "%s is not a stack", item->string);
    }
    return true;
}

static bool check_hiccup_event(const struct values *values, const struct plausible *plausible,
                               char *why)
{
    double time_ms = NUMBER(values, hiccup_total_time);
    if (!is_within(fmax(NUMBER(values, hiccup_lost_time), NUMBER(values, hiccup_max_time)),
                   time_ms))
        return refuse(why, "%s is less than a part of it", FIELD(hiccup_total_time));
    if (!is_within(time_ms, NUMBER(values, hiccup_count) * NUMBER(values, hiccup_max_time)))
        return refuse(why, "%s is more than its hiccups can take", FIELD(hiccup_total_time));
    return check_hiccups(FIELD(hiccup_total_time), NUMBER(values, hiccup_count), time_ms, plausible,
                         why) &&
           check_stacks(values, why);
}

/* Takes the part's share off what is left of the window. */
static bool take_share(struct values *left, const struct values *part, const struct values *window)
{
    for (const struct property *property = known; property < known + known_count; property++) {
        double *rest = &left->numbers[property->family][property->field];
        double whole = window->numbers[property->family][property->field];
        *rest -= part->numbers[property->family][property->field];
        if (property->adds_up && !is_within(whole - *rest, whole))
            return false;
    }
    return true;
}

/* The parts of one key are next to each other, and together at most the window. */
static bool check_part_list(const cJSON *list, const struct values *window,
                            const struct plausible *plausible, char *why)
{
    const char *keys[PROTO_KEYS];
    size_t key_count = 0, part_count = 0;
    struct values part, left;
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *key = json_get_text(item, "key", "");
        const cJSON *value = json_get(item, "value");
        if (!cJSON_IsObject(item) || !is_key_name(key) || (value && !cJSON_IsString(value)))
            return refuse(why, "it is not a list of parts");
        if (!key_count || strcmp(key, keys[key_count - 1]) != 0) {
            for (size_t i = 0; i < key_count; i++)
                if (!strcmp(key, keys[i]))
                    return refuse(why, "a key's parts are scattered");
            if (key_count == COUNT_OF(keys))
                return refuse(why, "it has too many keys");
            keys[key_count++] = key;
            part_count = 0;
            left = *window;
        }
        if (++part_count > PARTS_MAX_VALUES + 1)
            return refuse(why, "a key has too many parts");
        if (!read_values(&part, item, why) || !check_window(&part, plausible, why))
            return false;
        if (!take_share(&left, &part, window))
            return refuse(why, "a key's parts add up to more than the window");
    }
    return true;
}

static bool check_parts(const struct values *window, const struct plausible *plausible, char *why)
{
    const char *text = cJSON_GetStringValue(window->items[0][ID(frame_parts)]);
    if (!text)
        return true;
    struct span rest = {.text = text, .size = strlen(text)}, whole;
    bool flat = scan_value(&rest, &whole) && whole.depth <= 2;
    cJSON *list = flat ? json_parse_verbatim(text, strlen(text)) : NULL;
    char cause[REFUSAL_SIZE] = "it is not a list of parts";
    bool valid = list && cJSON_IsArray(list) && check_part_list(list, window, plausible, cause);
    cJSON_Delete(list);
    return valid || refuse(why, "%s: %.100s", FIELD(frame_parts), cause);
}

bool properties_check(const cJSON *properties, const struct plausible *plausible,
                      char why[REFUSAL_SIZE])
{
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    pthread_once(&indexed, index_properties);

    struct values values;
    if (!read_values(&values, properties, why))
        return false;
    if (!*json_get_text(properties, FIELD(session_id), ""))
        return refuse(why, "it has no %s", FIELD(session_id));
    if (values.items[0][ID(sample_rate)] &&
        NUMBER(&values, sample_rate) < plausible->min_sample_rate)
        return refuse(why, "%s is below the server's min_sample_rate", FIELD(sample_rate));
    return check_window(&values, plausible, why) && check_hiccup_event(&values, plausible, why) &&
           check_parts(&values, plausible, why);
}
