/* `hiccup events`: what is in the store. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/query/filter.h"
#include "common/events/fields.h"

#define ROW_FORMAT "%-19s  %-9s  %-8.8s  %-18s  %6s  %6s  %7s  %8s  %s"
#define CELL_SIZE 32

/* Returns "" if the event does not have that property. */
static const char *format_cell(char cell[CELL_SIZE], const cJSON *properties, const char *key,
                               int decimals)
{
    double value = json_get_number(properties, key, NAN);
    *cell = '\0';
    if (!isnan(value))
        snprintf(cell, CELL_SIZE, "%.*f", decimals, value);
    return cell;
}

static bool print_row(void *context, const struct record *record)
{
    uint64_t *rows = context;
    if ((*rows)++ == 0)
        cli_line(stdout, ROW_FORMAT, "TIME (UTC)", "STATE", "SESSION", "EVENT", "FRAMES", "FPS",
                 "HICCUPS", "WORST MS", "GAME");

    cJSON *event = json_parse(record->json, record->size);
    const cJSON *properties = json_get(event, "properties");
    const cJSON *app = json_get(json_get(event, "context"), "app");
    const char *version = json_get_text(app, "version", "");
    const char *end_reason = json_get_text(properties, FIELD(end_reason), NULL);
    struct buffer game = {0};
    buffer_printf(&game, "%s%s%s", json_get_text(app, "name", ""), *version ? " " : "", version);
    if (end_reason)
        buffer_printf(&game, " (%s)", end_reason);

    char time[sizeof "2026-01-31 12:00:00"] = "", cells[4][CELL_SIZE];
    snprintf(time, sizeof time, "%s", json_get_text(event, "timestamp", ""));
    if (time[10] == 'T')
        time[10] = ' ';
    cli_line(stdout, ROW_FORMAT, time, record->state,
             json_get_text(properties, FIELD(session_id), ""), json_get_text(event, "event", ""),
             format_cell(cells[0], properties,
                         family_field(FAMILY_PRESENT, FIELD(samples_amount)).text, 0),
             format_cell(cells[1], properties, FIELD(fps), 1),
             format_cell(cells[2], properties,
                         family_field(FAMILY_PRESENT, FIELD(hiccups_in_thousand_frames)).text, 0),
             format_cell(cells[3], properties,
                         family_field(FAMILY_PRESENT, FIELD(max_frame_time)).text, 1),
             game.data);
    buffer_free(&game);
    cJSON_Delete(event);
    return !ferror(stdout);
}

static bool print_json(void *context, const struct record *record)
{
    (void)context;
    cli_data_line(stdout, record->json);
    return !ferror(stdout);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        FILTER_OPTIONS,
        FILTER_EVENT_OPTIONS,
        {0},
    };
    struct records_filter filter = {.skips_unreadable = true, .keeps_copies = true};
    bool json = false;
    for (int option; (option = cli_option(argc, argv, "n:", options)) != -1;) {
        if (option == 'j')
            json = true;
        else
            filter_take_option(&filter, option);
    }
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);

    uint64_t rows = 0;
    int status = records_each(&filter, json ? print_json : print_row, &rows);
    if (status == EXIT_DONE && !json && !rows)
        puts(filter_explain_none(&filter));
    return status;
}

const struct command command_events = {
    .name = "events",
    .summary = "List the stored events",
    .help = "Usage: hiccup events [OPTION]...\n"
            "List the stored events, oldest first. It needs no running daemon.\n"
            "\n"
            "      --json                 print each event as stored, one a line\n" FILTER_HELP
                FILTER_EVENT_HELP "\n"
            "STATE is waiting, delivered, rejected (by the endpoint, for good) or local (never to\n"
            "be sent). The figures are of the intervals between presented frames.\n",
    .run = run,
};
