/* The terminal, through ncurses: key presses in, and text out that is clipped to its area. */
#ifndef CLI_TOP_TERMINAL_H
#define CLI_TOP_TERMINAL_H

#include "common/base/base.h"

enum style {
    PLAIN,
    FAINT,
    STRONG,
    CHOSEN,
    CALM,
    GREEN,
    YELLOW,
    RED,
    BLUE,
    MAGENTA,
    CYAN,
};

struct area {
    int x, y;
    int width, height;
};

/* Other keys are their ASCII codes. */
enum {
    PRESS_NOTHING = -1,
    PRESS_QUIT = -2, /* also a signal to end, and the loss of the terminal */
    PRESS_UP = -3,
    PRESS_DOWN = -4,
    PRESS_PAGE_UP = -5,
    PRESS_PAGE_DOWN = -6,
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
};

/* False if TERM names no terminal that can place its cursor. */
bool terminal_open(void);
void terminal_close(void);

/* Waits for a key. A change of size ends the wait early. */
int terminal_read(int timeout_ms);

/* Each redraw starts from a blank screen. Only the changes are sent to the terminal. */
struct area terminal_begin(void);
void terminal_show(void);

/* These cut a part off an area, or as much of it as there is. */
struct area take_rows(struct area *area, int count);
struct area take_last_rows(struct area *area, int count);
struct area take_columns(struct area *area, int count);

/*
 * These write any text on the area's first row, from the left or against its right edge, and take
 * the columns that they used. Outside a UTF-8 locale they write ASCII.
 */
PRINTF_LIKE(3, 4) void put(struct area *row, enum style style, const char *format, ...);
PRINTF_LIKE(3, 4) void put_right(struct area *row, enum style style, const char *format, ...);

/* A table's cell of that width and a space after it. As in printf, negative is left-aligned. */
void put_cell(struct area *row, int width, enum style style, const char *text);

/* Fills what is left of the row. */
void put_repeated(struct area *row, enum style style, const char *glyph);

#endif
