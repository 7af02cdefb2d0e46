/* Rows of delimited text, and the numbers in them, as tools and spreadsheets write them. */
#ifndef CLI_CAPTURE_CELLS_H
#define CLI_CAPTURE_CELLS_H

#include "common/base/buffer.h"

/* All zero is empty. */
struct cells {
    char **at; /* without quotes and padding */
    size_t count;
    size_t capacity;
    struct buffer text;
};

/* False if the row ends inside quotes, and so goes on in the next line. */
bool cells_split(struct cells *cells, const char *row, char delimiter);

/* Returns "" for an index past the last cell. */
const char *cells_get(const struct cells *cells, size_t index);
void cells_free(struct cells *cells);

struct cell_number {
    double value; /* NaN for an empty cell, NA, a spreadsheet's error and the like */
    char mark;    /* the decimal point or comma, or 0 */
    size_t decimals;
    int exponent; /* 11 in 1.23E+11 */
};

/* Whether a spreadsheet wrote this in place of a value: #DIV/0!, #N/A, #WERT!, ####, Err:502. */
bool cell_is_error(const char *cell);

/* Returns false if the cell holds neither a number nor a mark for a missing one. */
bool cell_number(const char *cell, struct cell_number *out);

#endif
