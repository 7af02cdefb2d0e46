/*
 * What the subcommands of `hiccup` share. Each is a file in commands/ that defines
 * `const struct command command_FILENAME`.
 */
#ifndef CLI_BASE_CLI_H
#define CLI_BASE_CLI_H

#include <getopt.h>
#include <stdio.h>

#include "common/base/buffer.h"
#include "common/base/json.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
};

struct command {
    const char *name;
    const char *summary;
    const char *help;                  /* from "Usage:" on */
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

/*
 * getopt_long that also answers --help, and ends the program with EXIT_USAGE on an option that
 * is wrong, abbreviated or, but for --app-version, empty. `short_options` is without the leading
 * colon, and may start with "+". Returns -1 at the end.
 */
int cli_option(int argc, char **argv, const char *short_options, const struct option *options);

/* An option's value as a number in that range. Anything else ends the program with EXIT_USAGE. */
double cli_number(const char *option, const char *text, double min, double max);
uint64_t cli_count(const char *option, const char *text, uint64_t min, uint64_t max);

/* The same for a game's name or version, which must fit a session. */
const char *cli_name(const char *option, const char *text);

/* Print a line on stderr after "hiccup NAME: ", safe for any text. An int is the exit status. */
PRINTF_LIKE(1, 2) int cli_fail(const char *format, ...);
PRINTF_LIKE(1, 2) int cli_misuse(const char *format, ...);
PRINTF_LIKE(1, 2) void cli_note(const char *format, ...);

/* cli_fail() with the message that a failed call left in `why`, which it frees. */
int cli_fail_with(struct buffer *why);

/* Prints one line, with control characters replaced. */
PRINTF_LIKE(2, 3) void cli_line(FILE *stream, const char *format, ...);

/* Prints one line of JSON or CSV. Control characters are replaced only on a terminal. */
void cli_data_line(FILE *stream, const char *text);
void cli_print_json(cJSON *json); /* to stdout; deletes `json` */

/* Runs a subcommand, and makes sure that its output was written. */
int cli_run(const struct command *command, int argc, char **argv);

/* Whether colour and progress bars suit that stream. */
bool cli_fancy(FILE *stream);

#endif
