/* CapFrameX's JSON. Each column is a separate array, so a run's columns wait in temporary files. */
#include <stdlib.h>
#include <string.h>

#include "cli/capture/cells.h"
#include "cli/capture/json_stream.h"

enum array {
    ARRAY_INTERVAL,
    ARRAY_CPU,
    ARRAY_GPU,
    ARRAY_DISPLAYED,
    ARRAY_DROPPED,
    ARRAYS,
};

static const char *const array_names[ARRAYS] = {
    [ARRAY_INTERVAL] = "MsBetweenPresents",
    [ARRAY_CPU] = "CpuActive",
    [ARRAY_GPU] = "GpuActive",
    [ARRAY_DISPLAYED] = "MsBetweenDisplayChange",
    [ARRAY_DROPPED] = "Dropped",
};

struct capframex {
    struct parser *parser;
    struct json_stream json;
    FILE *spools[ARRAYS];     /* of doubles */
    uint64_t lengths[ARRAYS]; /* in the current run */
    char *process;
    bool has_runs;
};

static bool member_is(const struct capframex *file, const char *name)
{
    return strcasecmp(buffer_text(&file->json.text), name) == 0;
}

/* .NET writes NaN as a string. */
static double read_value(struct capframex *file, enum array array)
{
    struct cell_number number = {.value = NAN};
    bool is_scalar = json_stream_scalar(&file->json);
    const char *text = buffer_text(&file->json.text);
    if (is_scalar && array == ARRAY_DROPPED && (!strcmp(text, "true") || !strcmp(text, "false")))
        return *text == 't';
    if (!is_scalar || !cell_number(text, &number))
        parser_fail(file->parser, 0, "%s holds something other than a number", array_names[array]);
    return number.value;
}

static void read_array(struct capframex *file, enum array array)
{
    FILE *spool = file->spools[array];
    file->lengths[array] = 0;
    if (!json_stream_enter(&file->json, '[') || !parser_rewind(file->parser, spool))
        return;
    for (; json_stream_element(&file->json); file->lengths[array]++)
        parser_write(file->parser, spool, &(double){read_value(file, array)}, sizeof(double));
    parser_rewind(file->parser, spool);
}

static void add_frames(struct capframex *file)
{
    struct parser *parser = file->parser;
    for (uint64_t i = 0; i < file->lengths[ARRAY_INTERVAL] && !parser_failed(parser); i++) {
        double values[ARRAYS];
        for (enum array array = 0; array < ARRAYS; array++)
            if (i >= file->lengths[array] ||
                !parser_read(parser, file->spools[array], &values[array], sizeof *values))
                values[array] = NAN;
        struct parsed_row row = row_with_interval(0, values[ARRAY_INTERVAL]);
        row.cpu_ms = values[ARRAY_CPU];
        row.gpu_ms = values[ARRAY_GPU];
        row.displayed_ms = values[ARRAY_DISPLAYED];
        /* CapFrameX fills Dropped with false where PresentMon gave it no such column. */
        if (values[ARRAY_DROPPED] == 1)
            row.fate = FATE_DROPPED;
        else if (i >= file->lengths[ARRAY_DISPLAYED])
            row.fate = FATE_SHOWN;
        parser_add(parser, row);
    }
}

static void read_capture_data(struct capframex *file)
{
    memset(file->lengths, 0, sizeof file->lengths);
    while (json_stream_member(&file->json)) {
        enum array array = 0;
        while (array < ARRAYS && !member_is(file, array_names[array]))
            array++;
        if (array < ARRAYS)
            read_array(file, array);
        else
            json_stream_skip(&file->json);
    }
    add_frames(file);
}

static void read_runs(struct capframex *file)
{
    struct json_stream *json = &file->json;
    file->has_runs = true;
    while (json_stream_element(json)) {
        if (!json_stream_enter(json, '{'))
            continue;
        while (json_stream_member(json)) {
            if (!member_is(file, "CaptureData"))
                json_stream_skip(json);
            else if (json_stream_enter(json, '{'))
                read_capture_data(file);
        }
    }
}

static void read_info(struct capframex *file)
{
    struct json_stream *json = &file->json;
    while (json_stream_member(json)) {
        bool wanted = member_is(file, "ProcessName") && !file->process;
        if (json_stream_scalar(json) && wanted && strcmp(buffer_text(&json->text), "null") != 0)
            file->process = xstrdup(buffer_text(&json->text));
    }
}

static void read_document(struct capframex *file)
{
    struct json_stream *json = &file->json;
    for (bool more = json_stream_enter(json, '{'); more && json_stream_member(json);) {
        bool is_runs = member_is(file, "Runs");
        if (!is_runs && !member_is(file, "Info"))
            json_stream_skip(json);
        else if (json_stream_enter(json, is_runs ? '[' : '{'))
            (is_runs ? read_runs : read_info)(file);
    }
    json_stream_end(json);
    if (!file->has_runs)
        parser_fail(file->parser, 0, "this JSON is no CapFrameX capture: it has no list of Runs");
}

bool capframex_parse(struct parser *parser)
{
    struct capture *capture = parser->capture;
    capture->format = "CapFrameX JSON";
    struct capframex file = {.parser = parser, .json = {.parser = parser}};
    size_t opened = 0;
    while (opened < ARRAYS && (file.spools[opened] = parser_open_spool(parser)))
        opened++;
    if (opened == ARRAYS)
        read_document(&file);
    while (opened)
        fclose(file.spools[--opened]);

    /* Info may follow Runs. */
    if (file.process && capture->stream_count) {
        free(capture->streams->process);
        capture->streams->process = xstrdup(file.process);
    }
    free(file.process);
    return !parser_failed(parser);
}
