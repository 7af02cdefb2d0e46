#include "cli/top/terminal.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/base/cli.h"
#include "common/base/text.h"

#define DEFAULT_COLOUR (-1)
#define MAX_CHARACTERS 1024

/* The 256-colour shades are of middle brightness, to suit light and dark backgrounds. */
static const struct {
    short of_8, of_256;
    attr_t attributes;
} styles[] = {
    [PLAIN] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_NORMAL},
    [FAINT] = {DEFAULT_COLOUR, 244, A_NORMAL},
    [STRONG] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_BOLD},
    [CHOSEN] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_REVERSE},
    [CALM] = {DEFAULT_COLOUR, 67, A_NORMAL},
    [GREEN] = {COLOR_GREEN, 35, A_NORMAL},
    [YELLOW] = {COLOR_YELLOW, 178, A_NORMAL},
    [RED] = {COLOR_RED, 203, A_NORMAL},
    [BLUE] = {COLOR_BLUE, 33, A_NORMAL},
    [MAGENTA] = {COLOR_MAGENTA, 170, A_NORMAL},
    [CYAN] = {COLOR_CYAN, 37, A_NORMAL},
};

static const struct {
    const char *glyph;
    char ascii;
} stand_ins[] = {
    {"─", '-'}, {"┄", '.'}, {"·", '|'}, {"…", '~'}, {"●", '*'}, {"▸", '>'}, {"━", '='}, {"▁", '_'},
    {"▂", '_'}, {"▃", '_'}, {"▄", '='}, {"▅", '='}, {"▆", '='}, {"▇", '#'}, {"█", '#'},
};

static SCREEN *screen;
static bool unicode, coloured;
static volatile sig_atomic_t quitting;

static void quit(int signal_number)
{
    quitting = signal_number;
}

bool terminal_open(void)
{
    /* Only LC_CTYPE: the other categories would change how JSON's numbers are read. */
    setlocale(LC_CTYPE, "");
    unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
    signal(SIGINT, quit);
    signal(SIGTERM, quit);

    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;
    if (!tigetstr("cup")) {
        terminal_close();
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    coloured =
        cli_fancy(stdout) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (size_t i = 1; coloured && i < COUNT_OF(styles); i++)
        init_pair((short)i, (short)(COLORS >= 256 ? styles[i].of_256 : styles[i].of_8),
                  DEFAULT_COLOUR);
    return true;
}

void terminal_close(void)
{
    endwin();
    delscreen(screen);
}

int terminal_read(int timeout_ms)
{
    int key = getch();
    if (key == ERR && !quitting) {
        /* Waiting in getch() would spin once the terminal is gone, if SIGHUP is ignored. */
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (poll(&input, 1, timeout_ms) > 0 && input.revents != POLLIN)
            return PRESS_QUIT;
        key = getch();
    }
    switch (key) {
    case KEY_UP:
        return PRESS_UP;
    case KEY_DOWN:
        return PRESS_DOWN;
    case KEY_PPAGE:
        return PRESS_PAGE_UP;
    case KEY_NPAGE:
        return PRESS_PAGE_DOWN;
    case KEY_ENTER:
        return PRESS_ENTER;
    case KEY_BACKSPACE:
    case '\b':
        return PRESS_BACKSPACE;
    default:
        return quitting ? PRESS_QUIT : key > UINT8_MAX ? PRESS_NOTHING : key;
    }
}

struct area terminal_begin(void)
{
    erase();
    return (struct area){0, 0, COLS, LINES};
}

void terminal_show(void)
{
    refresh();
}

static int within(int count, int limit)
{
    return count < 0 ? 0 : count > limit ? limit : count;
}

struct area take_rows(struct area *area, int count)
{
    struct area part = {area->x, area->y, area->width, within(count, area->height)};
    area->y += part.height;
    area->height -= part.height;
    return part;
}

struct area take_last_rows(struct area *area, int count)
{
    count = within(count, area->height);
    area->height -= count;
    return (struct area){area->x, area->y + area->height, area->width, count};
}

struct area take_columns(struct area *area, int count)
{
    struct area part = {area->x, area->y, within(count, area->width), area->height};
    area->x += part.width;
    area->width -= part.width;
    return part;
}

/* Takes one character off valid UTF-8. */
static wchar_t take_character(const char **text)
{
    const char *start = *text;
    while ((*++*text & 0xc0) == 0x80)
        continue;
    size_t size = (size_t)(*text - start);
    if (size == 1)
        return *start;
    wchar_t character;
    if (unicode && mbrtowc(&character, start, size, &(mbstate_t){0}) == size)
        return wcwidth(character) < 0 ? L'?' : character;
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (!strncmp(start, stand_ins[i].glyph, size))
            return stand_ins[i].ascii;
    return L'?';
}

/* Terminals disagree on the width of what these join or restyle. */
static bool changes_width(wchar_t character)
{
    return character == 0x200d || (character >= 0xfe00 && character <= 0xfe0f);
}

/* Returns the columns that `out` takes. Text that is too long ends with an ellipsis. */
static int fit(const char *text, int columns, wchar_t out[MAX_CHARACTERS + 1])
{
    char *printable = text_printable(text);
    int count = 0, used = 0;
    for (const char *rest = printable; *rest && used <= columns && count < MAX_CHARACTERS;) {
        wchar_t character = take_character(&rest);
        if (changes_width(character) || (!used && !wcwidth(character)))
            continue;
        out[count++] = character;
        used += wcwidth(character);
    }
    free(printable);
    if (used > columns) {
        while (count && used >= columns)
            used -= wcwidth(out[--count]);
        out[count++] = take_character(&(const char *){"…"});
        used++;
    }
    out[count] = L'\0';
    return used;
}

static void write_text(struct area *row, enum style style, bool right, const char *text)
{
    if (row->width < 1 || row->height < 1)
        return;
    wchar_t characters[MAX_CHARACTERS + 1];
    int used = fit(text, row->width, characters);
    attr_set(styles[style].attributes, (short)(coloured ? style : 0), NULL);
    mvaddwstr(row->y, right ? row->x + row->width - used : row->x, characters);
    if (right)
        row->width -= used;
    else
        take_columns(row, used);
}

#define WRITE_FORMATTED(right)                           \
    do {                                                 \
        char text[4 * MAX_CHARACTERS];                   \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        vsnprintf(text, sizeof text, format, arguments); \
        va_end(arguments);                               \
        write_text(row, style, right, text);             \
    } while (0)

void put(struct area *row, enum style style, const char *format, ...)
{
    WRITE_FORMATTED(false);
}

void put_right(struct area *row, enum style style, const char *format, ...)
{
    WRITE_FORMATTED(true);
}

void put_cell(struct area *row, int width, enum style style, const char *text)
{
    struct area cell = take_columns(row, abs(width));
    write_text(&cell, style, width > 0, text);
    take_columns(row, 1);
}

void put_repeated(struct area *row, enum style style, const char *glyph)
{
    for (int left = row->width; left > 0; left--)
        write_text(row, style, false, glyph);
}
