/* CapFrameX's JSON. It keeps each column as an array of its own, so it cannot be streamed. */
#include <math.h>
#include <string.h>

#include "cli/capture/cells.h"
#include "cli/capture/parser.h"
#include "common/base/json.h"

struct column {
    const char *name;
    const cJSON *next;
};

static struct column column_of(const cJSON *data, const char *name)
{
    const cJSON *array = cJSON_GetObjectItem(data, name);
    return (struct column){name, cJSON_IsArray(array) ? array->child : NULL};
}

static double next_time(struct parser *parser, struct column *column)
{
    const cJSON *item = column->next;
    column->next = item ? item->next : NULL;
    if (!item || cJSON_IsNull(item))
        return NAN;
    if (cJSON_IsNumber(item))
        return item->valuedouble;
    /* .NET writes NaN as a string. */
    struct cell_number number = {.value = NAN};
    if (!cJSON_IsString(item) || !cell_number(item->valuestring, &number))
        parser_fail(parser, 0, "%s holds something other than a number", column->name);
    return number.value;
}

static bool add_runs(struct parser *parser, const cJSON *root)
{
    const cJSON *runs = cJSON_GetObjectItem(root, "Runs"), *run;
    if (!cJSON_IsArray(runs))
        return parser_fail(parser, 0, "this JSON is no CapFrameX capture: it has no list of Runs");
    const char *process =
        cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetObjectItem(root, "Info"), "ProcessName"));

    struct parsed_row row = {.process = process ? process : "", .pid = "", .swap_chain = ""};
    for (run = runs->child; run; run = run->next) {
        const cJSON *data = cJSON_GetObjectItem(run, "CaptureData");
        struct column interval = column_of(data, "MsBetweenPresents");
        struct column cpu = column_of(data, "CpuActive"), gpu = column_of(data, "GpuActive");
        while (interval.next) {
            row.interval = next_time(parser, &interval);
            row.cpu = next_time(parser, &cpu);
            row.gpu = next_time(parser, &gpu);
            if (parser_failed(parser) || !parser_add(parser, &row))
                return false;
        }
    }
    return true;
}

bool capframex_parse(struct parser *parser)
{
    parser->capture->format = "CapFrameX JSON";
    struct buffer text = {0};
    do {
        buffer_add(&text, parser->lines.line.data, parser->lines.line.size);
        buffer_add_text(&text, "\n");
        if (text.size > CAPTURE_MAX_JSON_BYTES)
            parser_fail(parser, 0, "JSON can have at most %u MiB", CAPTURE_MAX_JSON_BYTES / MIB);
    } while (!parser_failed(parser) && parser_next_line(parser));

    cJSON *root = parser_failed(parser) ? NULL : json_parse(text.data, text.size);
    buffer_free(&text);
    bool added =
        root ? add_runs(parser, root) : parser_fail(parser, 0, "its JSON is cut short or damaged");
    cJSON_Delete(root);
    return added;
}
