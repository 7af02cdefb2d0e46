/*
 * Unreal's CSV profiler. A statistic gets its column when it is first recorded, so rows grow, and
 * only the header that is repeated at the end names them all. A row of metadata follows that one.
 */
#include <string.h>

#include "cli/capture/csv.h"

/* Frames wait here for the last header. Each is followed by a double for each unnamed cell. */
struct unreal {
    FILE *spool;
};

struct waiting {
    uint64_t line;
    double interval_ms, cpu_ms, gpu_ms;
    size_t first_unnamed, cells;
};

static bool is_key(const char *cell)
{
    return *cell == '[' && cell[strlen(cell) - 1] == ']';
}

/* Metadata is pairs of [key] and value. An event may have brackets too, but only in its column. */
static bool is_metadata(const struct csv *csv)
{
    const struct cells *cells = &csv->cells;
    for (size_t i = 0; i < cells->count; i++) {
        struct cell_number number;
        if (is_key(cells->at[i]) && (i != csv->header.position[COLUMN_EVENTS] ||
                                     strcasecmp(cells->at[i], "[HasHeaderRowAtEnd]") == 0 ||
                                     !cell_number(cells_get(cells, i + 1), &number)))
            return true;
    }
    return false;
}

static double unnamed_cell(const struct csv *csv, size_t index)
{
    struct cell_number number;
    return cell_number(csv->cells.at[index], &number) ? number.value : NAN;
}

/* Adds the waiting frames, with the times that the latest header finds among their cells. */
static bool release(struct csv *csv, struct unreal *unreal)
{
    struct parser *parser = csv->parser;
    FILE *spool = unreal->spool;
    if (!spool)
        return true;
    bool good = !parser_failed(parser) && parser_rewind(parser, spool);
    for (struct waiting frame; good && parser_read(parser, spool, &frame, sizeof frame);) {
        struct parsed_row row = row_with_interval(frame.line, frame.interval_ms);
        row.cpu_ms = frame.cpu_ms;
        row.gpu_ms = frame.gpu_ms;
        double value;
        for (size_t i = frame.first_unnamed;
             i < frame.cells && parser_read(parser, spool, &value, sizeof value); i++) {
            if (i == csv->header.position[COLUMN_GAME_THREAD])
                row.cpu_ms = value;
            if (i == csv->header.position[COLUMN_GPU_TIME])
                row.gpu_ms = value;
        }
        good = parser_add(parser, row);
    }
    fclose(spool);
    unreal->spool = NULL;
    return !parser_failed(parser);
}

static bool prepare(struct csv *csv, void *state)
{
    if (!is_metadata(csv))
        return true;
    release(csv, state);
    return false;
}

static bool take(struct csv *csv, void *state)
{
    struct unreal *unreal = state;
    struct parser *parser = csv->parser;
    struct waiting frame = {.line = csv->line, .first_unnamed = csv->header.width};
    frame.interval_ms = csv_number(csv, COLUMN_FRAME_TIME);
    frame.cpu_ms = csv_number(csv, COLUMN_GAME_THREAD);
    frame.gpu_ms = csv_number(csv, COLUMN_GPU_TIME);
    if (csv->header.position[COLUMN_GAME_THREAD] == CSV_ABSENT ||
        csv->header.position[COLUMN_GPU_TIME] == CSV_ABSENT)
        frame.cells = csv->cells.count;

    if (!unreal->spool && !(unreal->spool = parser_open_spool(parser)))
        return false;
    bool written = parser_write(parser, unreal->spool, &frame, sizeof frame);
    for (size_t i = frame.first_unnamed; written && i < frame.cells; i++)
        written =
            parser_write(parser, unreal->spool, &(double){unnamed_cell(csv, i)}, sizeof(double));
    return written;
}

static void finish(struct csv *csv, void *state)
{
    release(csv, state);
}

const struct csv_format csv_unreal = {
    .name = "Unreal CSV profile",
    .state_size = sizeof(struct unreal),
    .rows_grow = true,
    .prepare = prepare,
    .take = take,
    .finish = finish,
};
