/* What a CSV format needs from csv.c. Each format has a file of its own. */
#ifndef CLI_CAPTURE_CSV_H
#define CLI_CAPTURE_CSV_H

#include "cli/capture/cells.h"
#include "cli/capture/parser.h"

enum column {
    COLUMN_BETWEEN_PRESENTS,
    COLUMN_FRAME_TIME,
    COLUMN_FRAME_TIMING,
    COLUMN_TIME,
    COLUMN_CPU_BUSY,
    COLUMN_CPU_WAIT,
    COLUMN_GAME_THREAD,
    COLUMN_GPU_BUSY,
    COLUMN_GPU_TIME,
    COLUMN_DISPLAYED,
    TIME_COLUMNS, /* the columns above hold the times that enter the figures */

    COLUMN_UNTIL_DISPLAYED = TIME_COLUMNS,
    COLUMN_PRESENTED_AT,
    COLUMN_DROPPED,
    COLUMN_FRAME_TYPE,
    COLUMN_FRAME,
    COLUMN_FPS,
    COLUMN_ELAPSED,
    COLUMN_EVENTS,
    COLUMN_PROCESS,
    COLUMN_PID,
    COLUMN_SWAP_CHAIN,
    COLUMNS,
};

#define CSV_ABSENT SIZE_MAX

struct csv_header {
    const struct csv_format *format;
    enum column interval;
    size_t position[COLUMNS]; /* or CSV_ABSENT */
    size_t width;
    char delimiter;
};

struct csv {
    struct parser *parser;
    struct csv_header header; /* the latest one */
    struct buffer row;
    uint64_t line; /* on which the row starts */
    struct cells cells;
    char decimal_mark;

    /* The least that any row so far has had. A row with less may be cut short. */
    size_t fewest_cells;
    size_t least_precision;
};

/* Each hook gets `state_size` bytes that start as zero. Only `take` is required. */
struct csv_format {
    const char *name;
    size_t state_size;
    bool rows_grow; /* a row has at least the cells of the one above */

    /* Sees each row before it is checked, and may mend its cells. False if it is no frame. */
    bool (*prepare)(struct csv *csv, void *state);
    /* Takes a whole row. False after a failure. */
    bool (*take)(struct csv *csv, void *state);
    /* Runs at the end, also after a failure. */
    void (*finish)(struct csv *csv, void *state);
};

extern const struct csv_format csv_presentmon, csv_mangohud, csv_fraps, csv_mesa, csv_unreal;

/* The current row's cell, or "" if the header or the row lacks that column. */
const char *csv_text(const struct csv *csv, enum column column);

/* The same as a number, or NaN if it is missing. Records an error if it is other text. */
double csv_number(struct csv *csv, enum column column);

#endif
