#include "server/rollups/digest.h"

#include <endian.h>
#include <gnutls/crypto.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/compare/count.h"
#include "common/events/parts.h"
#include "common/events/row.h"
#include "common/stutters/hiccup_set.h"

#define PRESENT(property) (family_field(FAMILY_PRESENT, FIELD(property)).text)

static const char *const name_columns[DIMENSIONS] = {
    [DIMENSION_SCENE] = "scene",
    [DIMENSION_DEVICE] = "context_device_model",
    [DIMENSION_GPU] = "context_gpu_name",
    [DIMENSION_CPU] = FIELD(system_cpu_model),
    [DIMENSION_THRESHOLD] = FIELD(hiccups_threshold),
    [DIMENSION_SOURCE] = FIELD(source),
    [DIMENSION_CPU_TIME_SOURCE] = FIELD(cpu_time_source),
    [DIMENSION_PRESENT_TIME_SOURCE] = FIELD(present_time_source),
    [DIMENSION_SAMPLE_RATE] = FIELD(sample_rate),
    [DIMENSION_VERSION] = "context_app_version",
    [DIMENSION_FILE] = FIELD(hiccup_file),
};

/* A stack's name is a JSON array of these. Stores keep it, so only append to the list. */
static const size_t stack_texts[] = {
    offsetof(struct hiccup_sum, cause),         offsetof(struct hiccup_sum, zone),
    offsetof(struct hiccup_sum, modules),       offsetof(struct hiccup_sum, stack),
    offsetof(struct hiccup_sum, stack_missing), offsetof(struct hiccup_sum, holder_thread),
    offsetof(struct hiccup_sum, holder_stack),
};

static const char **stack_text(struct hiccup_sum *sum, size_t index)
{
    return (const char **)((char *)sum + stack_texts[index]);
}

cJSON *stack_name_decode(const char *name, struct hiccup_sum *texts)
{
    cJSON *list = json_parse(name, strlen(name));
    *texts = (struct hiccup_sum){0};
    for (size_t i = 0; i < COUNT_OF(stack_texts); i++)
        *stack_text(texts, i) = cJSON_GetStringValue(cJSON_GetArrayItem(list, (int)i));
    return list;
}

bool message_hash(const char *app, const char *message_id, uint64_t hash[2])
{
    struct buffer name = {0};
    buffer_add(&name, app, strlen(app) + 1);
    buffer_add_text(&name, message_id);
    uint64_t whole[4] = {0};
    int error = gnutls_hash_fast(GNUTLS_DIG_SHA256, name.data, name.size, whole);
    buffer_free(&name);
    hash[0] = le64toh(whole[0]);
    hash[1] = le64toh(whole[1]);
    return !error;
}

static char *label_of(const cJSON *value)
{
    char scratch[ROW_LABEL_SIZE];
    return xstrdup(row_label(value, scratch));
}

static double number_in(const cJSON *row, const char *column)
{
    return json_get_number(row, column, NAN);
}

/* The event has been validated, so no reader in common/ refuses it. */
static void count(struct cell *cell, const cJSON *fields, bool in_parts)
{
    struct buffer why = {0};
    cell_count_row(cell, FAMILY_PRESENT, fields, in_parts, &why);
    buffer_free(&why);
}

/* Sets what a part of a window holds. */
static void read_part(struct amounts *amounts, const cJSON *fields)
{
    count(&amounts->cell, fields, true);
    if (amounts->cell.sums[MEASURE_HICCUPS] > 0)
        amounts->worst_ns =
            (uint64_t)llround(json_get_number(fields, PRESENT(max_frame_time), 0) * NS_PER_MS);
}

/* As in `hiccup compare --by scene`, the `rest` that no part holds counts for the event's scene. */
static void read_scenes(struct digest *digest, const cJSON *row, const struct amounts *rest)
{
    struct parts parts;
    parts_split(&parts, row, name_columns[DIMENSION_SCENE]);
    bool is_split = parts.items[0].fields != row;
    if (is_split || parts.items[0].unknown) {
        digest->scene_count = parts.count + 1;
        digest->scenes = xcalloc(digest->scene_count, sizeof *digest->scenes);
        for (size_t i = 0; i < parts.count; i++) {
            digest->scenes[i].name = label_of(parts.items[i].value);
            read_part(&digest->scenes[i].amounts, parts.items[i].fields);
        }
        digest->scenes[parts.count] =
            (struct scene_part){xstrdup(is_split ? digest->names[DIMENSION_SCENE] : ""), *rest};
    }
    parts_free(&parts);
}

static void read_window(struct digest *digest, enum event_type type, const cJSON *row)
{
    struct amounts rest = {
        .frames_total = json_get_count(row, FIELD(frames_total)),
        .has_start = type == EVENT_SESSION_START,
    };
    count(&rest.cell, row, false);
    digest->whole = rest;
    read_part(&digest->whole, row);
    read_scenes(digest, row, &rest);
}

/* Returns the name of its stack. */
static char *read_hiccups(struct digest *digest, const cJSON *row)
{
    struct buffer why = {0};
    hiccup_sum_from_row(&digest->hiccups, row, &why);
    buffer_free(&why);

    /* Beside a stack the zone plays no part in grouping, and would only multiply the names. */
    if (*digest->hiccups.stack)
        digest->hiccups.zone = "";
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < COUNT_OF(stack_texts); i++)
        json_add_text(list, NULL, *stack_text(&digest->hiccups, i));
    char *name = json_print(list);
    cJSON_Delete(list);
    return name;
}

static enum proto_cause cause_in(const cJSON *row, const char *column)
{
    const char *name = json_get_text(row, column, "");
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        if (!strcmp(name, cause_name(cause)))
            return cause;
    return PROTO_CAUSE_UNKNOWN;
}

static void read_moment(struct digest *digest, enum event_type type, const cJSON *row)
{
    struct moment *moment = &digest->moment;
    const uint64_t *sums = digest->whole.cell.sums;
    double *values = moment->values;
    for (size_t i = 0; i < MOMENT_VALUES; i++)
        values[i] = NAN;
    values[MOMENT_AT_S] = number_in(row, FIELD(session_played_seconds));
    digest->has_moment = true;
    if (type == EVENT_HICCUP) {
        moment->type = MOMENT_HICCUP;
        moment->cause = cause_in(row, FIELD(hiccup_cause));
        values[MOMENT_HICCUPS] = (double)digest->hiccups.count;
        values[MOMENT_LOST_MS] = (double)digest->hiccups.lost_ns / NS_PER_MS;
        values[MOMENT_MAX_MS] = (double)digest->hiccups.worst_ns / NS_PER_MS;
    } else if (type == EVENT_HANG) {
        moment->type = MOMENT_HANG;
        moment->cause = cause_in(row, FIELD(cause));
        values[MOMENT_MAX_MS] = 1000 * number_in(row, FIELD(duration));
    } else if (sums[MEASURE_FRAMES] > 0) {
        moment->type = MOMENT_WINDOW;
        values[MOMENT_PLAYED_S] = (double)sums[MEASURE_PLAYED_S] / MEASURE_ONE;
        values[MOMENT_FRAMES] = (double)sums[MEASURE_FRAMES] / MEASURE_ONE;
        values[MOMENT_HICCUPS] = (double)sums[MEASURE_HICCUPS] / MEASURE_ONE;
        values[MOMENT_LOST_MS] = (double)sums[MEASURE_LOST_MS] / MEASURE_ONE;
        values[MOMENT_P50_MS] = number_in(row, PRESENT(frame_time_percentile_50));
        values[MOMENT_P99_MS] = number_in(row, PRESENT(frame_time_percentile_99));
        values[MOMENT_MAX_MS] = number_in(row, PRESENT(max_frame_time));
        values[MOMENT_THRESHOLD_MS] = number_in(row, FIELD(hiccups_threshold));
        values[MOMENT_MEMORY_MIB] = number_in(row, FIELD(system_used_memory));
    } else {
        digest->has_moment = false;
    }
}

void digest_make(struct digest *digest, const struct event *event)
{
    const cJSON *row = event->row;
    double sample_rate = number_in(row, FIELD(sample_rate));
    *digest = (struct digest){
        .end_reason = json_get_text(row, FIELD(end_reason), ""),
        /* A game whose rate is 0 sends nothing, but what it has stored can be imported. */
        .sample_rate = sample_rate > 0 ? sample_rate : 1,
        .report_index =
            (uint32_t)fmin(json_get_number(row, FIELD(report_index), UINT32_MAX), UINT32_MAX),
    };
    for (enum dimension i = 0; i < DIMENSION_STACK; i++)
        digest->names[i] = label_of(json_get(row, name_columns[i]));
    if (event->type == EVENT_HICCUP) {
        digest->names[DIMENSION_STACK] = read_hiccups(digest, row);
    } else {
        digest->names[DIMENSION_STACK] = xstrdup("");
        read_window(digest, event->type, row);
    }
    read_moment(digest, event->type, row);
}

void digest_free(struct digest *digest)
{
    for (size_t i = 0; i < DIMENSIONS; i++)
        free(digest->names[i]);
    free(digest->whole.cell.frames.counts);
    for (size_t i = 0; i < digest->scene_count; i++) {
        free(digest->scenes[i].name);
        free(digest->scenes[i].amounts.cell.frames.counts);
    }
    free(digest->scenes);
}
