#include "daemon/probes/profile/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/text.h"

/* The size limit for GPU passes, and again for marks, plots and messages. Zones get the rest. */
#define MAX_PART_BYTES (TRACE_MAX_BYTES / 4)
#define MAX_TAGS 32
#define MAX_GPU_ROWS 32U
#define MAX_GPU_DELAY_NS (10 * (int64_t)NS_PER_S)

/* The viewer's threads, in the order of their ids. The timeline's lanes follow the GPU's rows. */
enum {
    TID_FRAMES = 2,
    TID_GPU,
    TID_LANES = TID_GPU + MAX_GPU_ROWS,
};

struct writer {
    struct buffer out;
    const struct timeline *timeline;
    const struct recorder *recorder;
    bool *lane_named;
    uint32_t left_out;
};

/* Writes a JSON string. The fast path is for names that need no escaping, which is nearly all. */
static void put_text(struct buffer *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (!text[plain]) {
        buffer_add(out, "\"", 1);
        buffer_add(out, text, plain);
        buffer_add(out, "\"", 1);
        return;
    }
    char *valid = text_valid(text);
    cJSON *string = cJSON_CreateStringReference(valid);
    char *quoted = json_print(string);
    buffer_add_text(out, quoted);
    free(quoted);
    cJSON_Delete(string);
    free(valid);
}

/* Formats by hand, because printf would take most of the time spent on a trace. */
static void put_decimal(struct buffer *out, const char *before, uint64_t value, int decimals)
{
    char digits[24], *end = digits + sizeof digits, *first = end;
    for (int place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    buffer_add_text(out, before);
    buffer_add(out, first, (size_t)(end - first));
}

/* These leave the event open, for more members. */
static void put_head(struct writer *writer, char phase, uint32_t tid, const char *name)
{
    buffer_add_text(&writer->out, ",{\"ph\":\"");
    buffer_add(&writer->out, &phase, 1);
    put_decimal(&writer->out, "\",\"pid\":1,\"tid\":", tid, 0);
    buffer_add_text(&writer->out, ",\"name\":");
    put_text(&writer->out, name);
}

/* In microseconds since the trace's start. */
static void put_time(struct writer *writer, int64_t ns)
{
    put_decimal(&writer->out, ",\"ts\":", (uint64_t)(ns - writer->timeline->focus.from_ns), 3);
}

static void put_slice(struct writer *writer, uint32_t tid, const char *name, int64_t begin_ns,
                      int64_t end_ns)
{
    int64_t origin_ns = writer->timeline->focus.from_ns;
    begin_ns = begin_ns > origin_ns ? begin_ns : origin_ns;
    put_head(writer, 'X', tid, name);
    put_time(writer, begin_ns);
    put_decimal(&writer->out, ",\"dur\":", end_ns > begin_ns ? (uint64_t)(end_ns - begin_ns) : 0,
                3);
}

/* Takes over `name`. */
static void put_row(struct writer *writer, uint32_t tid, char *name)
{
    put_head(writer, 'M', tid, "thread_name");
    buffer_add_text(&writer->out, ",\"args\":{\"name\":");
    put_text(&writer->out, name);
    buffer_add_text(&writer->out, "}}");
    put_head(writer, 'M', tid, "thread_sort_index");
    buffer_printf(&writer->out, ",\"args\":{\"sort_index\":%u}}", tid);
    free(name);
}

/* Only the lanes that have something to show get a row. */
static uint32_t lane_tid(struct writer *writer, uint32_t index)
{
    const struct lane *lane = TIMELINE_AT(writer->timeline->lanes, struct lane, index);
    const char *name = timeline_text(writer->timeline, lane->name);
    if (!writer->lane_named[index])
        put_row(writer, TID_LANES + index,
                lane->is_fiber ? xprintf("fiber: %s", name)
                : *name        ? xstrdup(name)
                               : xprintf("thread %u", lane->tid));
    writer->lane_named[index] = true;
    return TID_LANES + index;
}

static void put_frame(struct writer *writer, const struct trace_frame *frame)
{
    char *name = xprintf("frame %" PRIu64 "%s", frame->id, frame->hiccup ? " (hiccup)" : "");
    put_slice(writer, TID_FRAMES, name, frame->begin_ns, frame->end_ns);
    free(name);
    if (frame->has_allocations)
        buffer_printf(&writer->out,
                      ",\"args\":{\"allocations\":%" PRIu64 ",\"frees\":%" PRIu64
                      ",\"allocated_bytes\":%" PRIu64 "}",
                      frame->allocations.count, frame->allocations.frees,
                      min_u64(frame->allocations.bytes, INT64_MAX));
    buffer_add_text(&writer->out, "}");
}

/* A viewer needs a row's slices to nest, and passes need not. Those that overlap go a row down. */
struct gpu_rows {
    uint16_t queues[MAX_GPU_ROWS];
    uint64_t busy_until_ns[MAX_GPU_ROWS];
    uint32_t count;
};

static uint32_t find_gpu_row(struct writer *writer, struct gpu_rows *rows,
                             const struct profile_pass *pass)
{
    uint32_t row = 0, taken = 0;
    for (; row < rows->count; row++) {
        if (rows->queues[row] == pass->queue && rows->busy_until_ns[row] <= pass->begin_ns)
            return row;
        taken += rows->queues[row] == pass->queue;
    }
    if (row < MAX_GPU_ROWS) {
        char queue[PROFILE_NAME_SIZE];
        recorder_name(writer->recorder, pass->queue, queue);
        put_row(writer, TID_GPU + row,
                taken ? xprintf("GPU: %s (%u)", queue, taken + 1) : xprintf("GPU: %s", queue));
        rows->queues[rows->count++] = pass->queue;
    }
    return row;
}

/* An earlier frame's pass counts too if it still ran: it may be what the game waited for. */
static void put_passes(struct writer *writer, uint64_t last_frame)
{
    const struct timeline_focus *focus = &writer->timeline->focus;
    struct gpu_rows rows = {0};
    uint64_t newest = proto_observe(&writer->recorder->shm->pass_count);
    for (uint64_t age = min_u64(newest, PROFILE_PASSES); age--;) {
        struct profile_pass pass;
        if (!recorder_pass(writer->recorder, newest - age, &pass) || pass.frame > last_frame ||
            pass.begin_ns > pass.end_ns || pass.end_ns < (uint64_t)focus->from_ns ||
            pass.end_ns > (uint64_t)(focus->to_ns + MAX_GPU_DELAY_NS))
            continue;
        uint32_t row = find_gpu_row(writer, &rows, &pass);
        if (row == MAX_GPU_ROWS || writer->out.size > MAX_PART_BYTES) {
            writer->left_out++;
            continue;
        }
        rows.busy_until_ns[row] = pass.end_ns;
        put_slice(writer, TID_GPU + row, pass.name, (int64_t)pass.begin_ns, (int64_t)pass.end_ns);
        buffer_printf(&writer->out,
                      ",\"cat\":\"gpu\",\"args\":{\"frame\":%" PRIu64 ",\"calibrated\":%s}}",
                      pass.frame, pass.calibrated ? "true" : "false");
    }
}

static void put_moment(struct writer *writer, const struct moment *moment)
{
    const char *text = timeline_text(writer->timeline, moment->text);
    if (moment->kind == PROFILE_PLOT && !isfinite(moment->value))
        return;
    if (moment->kind == PROFILE_PLOT) {
        const char *unit = moment->style == PROFILE_FORMAT_BYTES     ? "bytes"
                           : moment->style == PROFILE_FORMAT_PERCENT ? "percent"
                                                                     : "value";
        put_head(writer, 'C', TID_FRAMES, text);
        buffer_printf(&writer->out, ",\"args\":{\"%s\":%.17g}", unit, moment->value);
    } else {
        bool is_mark = moment->kind == PROFILE_MARK;
        put_head(writer, 'i', lane_tid(writer, moment->lane), is_mark && !*text ? "frame" : text);
        buffer_printf(&writer->out, ",\"s\":\"t\",\"cat\":\"%s\"", is_mark ? "mark" : "message");
        if (!is_mark && moment->style)
            buffer_printf(&writer->out, ",\"args\":{\"color\":\"#%06x\"}",
                          moment->style & 0xffffff);
    }
    put_time(writer, moment->ns);
    buffer_add_text(&writer->out, "}");
}

static void put_moments(struct writer *writer)
{
    size_t limit = writer->out.size + MAX_PART_BYTES;
    for (uint32_t i = 0; i < TIMELINE_COUNT(writer->timeline->moments, struct moment); i++) {
        if (writer->out.size < limit)
            put_moment(writer, TIMELINE_AT(writer->timeline->moments, struct moment, i));
        else
            writer->left_out++;
    }
}

/* A key that was set twice keeps its last value. */
static void put_tags(struct writer *writer, const struct span *span)
{
    const struct timeline *timeline = writer->timeline;
    uint32_t keys[MAX_TAGS], count = 0;
    for (uint32_t index = span->last_tag; index;) {
        const struct tag *tag = TIMELINE_AT(timeline->tags, struct tag, index);
        index = tag->previous;
        uint32_t same = 0;
        while (same < count && keys[same] != tag->key)
            same++;
        writer->left_out += same == MAX_TAGS;
        if (same < count || count == MAX_TAGS)
            continue;
        buffer_add_text(&writer->out, count ? "," : ",\"args\":{");
        put_text(&writer->out, timeline_text(timeline, tag->key));
        buffer_add_text(&writer->out, ":");
        put_text(&writer->out, timeline_text(timeline, tag->value));
        keys[count++] = tag->key;
    }
    buffer_add_text(&writer->out, count ? "}" : "");
}

/* A span, cut to the time that the trace covers. */
struct slice {
    const struct span *span;
    int64_t begin_ns;
    int64_t end_ns;
};

/* Of two slices with the same times, viewers take the first for the outer one. */
static int longest_first(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    int64_t order = (b->end_ns - b->begin_ns) - (a->end_ns - a->begin_ns);
    if (!order)
        order = a->span->begin_ns - b->span->begin_ns;
    if (!order)
        order = b->span->end_ns - a->span->end_ns;
    if (!order)
        order = a->span - b->span;
    return (order > 0) - (order < 0);
}

static unsigned magnitude(const struct slice *slice)
{
    return 63U - (unsigned)__builtin_clzll((uint64_t)(slice->end_ns - slice->begin_ns) | 1);
}

/* Keeps the longest, to within a factor of two: far quicker than sorting them all. */
static uint32_t keep_longest(struct slice *slices, uint32_t count)
{
    uint32_t counts[64] = {0}, room = TRACE_MAX_ZONES, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        counts[magnitude(&slices[i])]++;
    for (size_t i = COUNT_OF(counts); i--; room -= counts[i])
        counts[i] = (uint32_t)min_u64(counts[i], room);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *left = &counts[magnitude(&slices[i])];
        if (*left) {
            --*left;
            slices[kept++] = slices[i];
        }
    }
    return kept;
}

static void put_spans(struct writer *writer)
{
    const struct timeline *timeline = writer->timeline;
    const struct timeline_focus *focus = &timeline->focus;
    uint32_t span_count = TIMELINE_COUNT(timeline->spans, struct span), count = 0, done = 0;
    struct slice *slices = xreallocarray(NULL, span_count, sizeof *slices);
    for (uint32_t i = 1; i < span_count; i++) {
        const struct span *span = TIMELINE_AT(timeline->spans, struct span, i);
        struct slice slice = {span,
                              span->begin_ns > focus->from_ns ? span->begin_ns : focus->from_ns,
                              span->end_ns < focus->to_ns ? span->end_ns : focus->to_ns};
        if (slice.begin_ns <= slice.end_ns)
            slices[count++] = slice;
    }
    uint32_t kept = keep_longest(slices, count);
    qsort(slices, kept, sizeof *slices, longest_first);

    for (; done < kept && writer->out.size < TRACE_MAX_BYTES; done++) {
        const struct slice *slice = &slices[done];
        const struct span *span = slice->span;
        put_slice(writer, lane_tid(writer, span->lane), timeline_text(timeline, span->name),
                  slice->begin_ns, slice->end_ns);
        if (!span->site)
            buffer_add_text(&writer->out, ",\"cat\":\"fiber\"");
        else if (span->partial || slice->begin_ns != span->begin_ns ||
                 slice->end_ns != span->end_ns)
            buffer_add_text(&writer->out, ",\"cat\":\"partial\"");
        put_tags(writer, span);
        buffer_add_text(&writer->out, "}");
    }
    writer->left_out += count - done;
    free(slices);
}

char *trace_write(const struct timeline *timeline, const struct recorder *recorder,
                  const struct trace_frame *frames, size_t frame_count, cJSON *about)
{
    struct writer writer = {
        .timeline = timeline,
        .recorder = recorder,
        .lane_named = xcalloc(TIMELINE_COUNT(timeline->lanes, struct lane), sizeof(bool)),
    };
    buffer_add_text(&writer.out,
                    "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":");
    put_text(&writer.out, json_get_text(about, "app", "game"));
    buffer_add_text(&writer.out, "}}");
    put_row(&writer, TID_FRAMES, xstrdup("frames"));
    for (size_t i = 0; i < frame_count; i++)
        put_frame(&writer, &frames[i]);
    put_passes(&writer, frames[frame_count - 1].id);
    put_moments(&writer);
    put_spans(&writer);

    cJSON *lost = json_child(about, "lost");
    json_add_count(lost, "full_rings", timeline->full_rings);
    json_add_count(lost, "unbalanced_zones", timeline->unbalanced);
    json_add_count(lost, "names", proto_peek(&recorder->shm->names_lost));
    json_add_count(lost, "threads", proto_peek(&recorder->shm->threads_lost));
    json_add_count(lost, "left_out", writer.left_out);
    char *other_data = json_print(about);
    char *json = xprintf("{\"otherData\":%s" TRACE_EVENTS_KEY "%s],\"displayTimeUnit\":\"ms\"}",
                         other_data, writer.out.data);
    free(other_data);
    free(writer.lane_named);
    buffer_free(&writer.out);
    return json;
}
