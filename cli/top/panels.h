/* The parts of the screen. Each draws a game's live object, and as much as its area holds. */
#ifndef CLI_TOP_PANELS_H
#define CLI_TOP_PANELS_H

#include "cli/base/format.h"
#include "cli/top/terminal.h"

/* An area of this height has blank rows between its parts. */
#define ROOMY_ROWS 24

/* Takes a row, and draws a rule with a title at its left and a note at its right. */
void draw_heading(struct area *area, const char *title, const char *note);

enum style cause_style(const char *cause);

void draw_overview(struct area area, const cJSON *game);
void draw_graph(struct area area, const cJSON *game);
void draw_passes(struct area area, const cJSON *game);

struct barrier_table {
    unsigned filter; /* each step is the next choice of verdicts; 0 is all */
    char search[64];
    int cursor; /* among those shown; drawing brings it into range */
};

void draw_barriers(struct area area, const cJSON *game, struct barrier_table *table);

/* The first item to show in so many rows, so that `cursor` is among them. */
static inline int first_shown(int cursor, int rows)
{
    return rows > 0 ? cursor - cursor % rows : 0;
}

#endif
