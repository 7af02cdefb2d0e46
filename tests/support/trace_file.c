#include "tests/support/trace_file.h"

#include <math.h>

struct slice {
    json_int_t tid;
    long long begin_ns;
    long long end_ns;
    size_t position;
    const json_t *event;
};

static struct slice slice_of(const json_t *event, size_t position)
{
    long long begin_ns = llround(get_float(event, "ts") * 1000);
    long long ns = llround(json_number_value(json_object_get(event, "dur")) * 1000);
    return (struct slice){get_int(event, "tid"), begin_ns, begin_ns + ns, position, event};
}

static int outer_first(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    if (a->tid != b->tid)
        return a->tid < b->tid ? -1 : 1;
    if (a->begin_ns != b->begin_ns)
        return a->begin_ns < b->begin_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static struct slice *sorted_slices(const json_t *trace, size_t *count)
{
    json_t *events = trace_events(trace, "X", NULL);
    *count = json_array_size(events);
    struct slice *slices = test_keep(xcalloc(*count + 1, sizeof *slices));
    for (size_t i = 0; i < *count; i++)
        slices[i] = slice_of(json_array_get(events, i), i);
    qsort(slices, *count, sizeof *slices, outer_first);
    return slices;
}

json_t *trace_parse(const char *text)
{
    json_error_t error;
    json_t *trace = test_keep(json_loads(text, 0, &error));
    if (!trace)
        test_fail("the trace is not JSON: %s at byte %d", error.text, error.position);
    size_t count, depth = 0;
    struct slice *slices = sorted_slices(trace, &count);
    /* The stack of open slices grows in the part of the array that has been passed. */
    for (size_t i = 0; i < count; i++) {
        struct slice slice = slices[i];
        while (depth &&
               (slices[depth - 1].tid != slice.tid || slices[depth - 1].end_ns <= slice.begin_ns))
            depth--;
        if (slice.begin_ns < 0 || slice.end_ns < slice.begin_ns ||
            (depth && slices[depth - 1].end_ns < slice.end_ns))
            test_fail("a slice does not nest: %s", json_dumps(slice.event, 0));
        slices[depth++] = slice;
    }
    return trace;
}

size_t trace_saved_count(void)
{
    size_t count = 0;
    for (const char *at = RUN_OK(HICCUP, "trace", "--json"); *at; at++)
        count += *at == '\n';
    return count;
}

json_t *trace_await(size_t count)
{
    WAIT_UNTIL(trace_saved_count() >= count);
    RUN_OK(HICCUP, "trace", "--last", "-o", "trace.json");
    return trace_parse(test_read_file("trace.json"));
}

json_t *trace_events(const json_t *trace, const char *phase, const char *name)
{
    json_t *found = test_keep(json_array()), *event;
    size_t i;
    json_array_foreach (get_member(trace, "traceEvents"), i, event)
        if (!strcmp(get_text(event, "ph"), phase) &&
            (!name || !strcmp(get_text(event, "name"), name)))
            json_array_append(found, event);
    return found;
}

json_t *trace_slice(const json_t *trace, const char *name)
{
    json_t *events = trace_events(trace, "X", name), *longest = NULL, *event;
    size_t i;
    json_array_foreach (events, i, event)
        if (!longest || get_float(event, "dur") > get_float(longest, "dur"))
            longest = event;
    if (!longest)
        test_fail("the trace has no slice named %s", name);
    return longest;
}

bool trace_within(const json_t *inner, const json_t *outer)
{
    struct slice a = slice_of(inner, 0), b = slice_of(outer, 0);
    return a.begin_ns >= b.begin_ns && a.end_ns <= b.end_ns;
}

const char *trace_path(const json_t *trace, const json_t *event)
{
    const char *path = "?";
    json_t *rows = trace_events(trace, "M", "thread_name"), *row;
    size_t i, count;
    json_array_foreach (rows, i, row)
        if (get_int(row, "tid") == get_int(event, "tid"))
            path = get_text(get_member(row, "args"), "name");
    const struct slice *slices = sorted_slices(trace, &count);
    for (i = 0; i < count && slices[i].event != event; i++)
        if (slices[i].tid == get_int(event, "tid") && trace_within(event, slices[i].event))
            path = test_printf("%s > %s", path, get_text(slices[i].event, "name"));
    return test_printf("%s > %s", path, get_text(event, "name"));
}

json_int_t trace_lost(const json_t *trace, const char *what)
{
    return get_int(get_member(get_member(trace, "otherData"), "lost"), what);
}
