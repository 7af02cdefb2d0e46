#include "cli/base/cli.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "proto/session.h"

#define MAX_OPTIONS 32

static const struct command *running;

int cli_run(const struct command *command, int argc, char **argv)
{
    running = command;
    int status = command->run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE)
        return cli_fail("cannot write the output: %s", strerror(errno));
    return status;
}

PRINTF_LIKE(3, 0)
static void print_line(FILE *stream, bool prefixed, const char *format, va_list arguments)
{
    char *line;
    if (vasprintf(&line, format, arguments) < 0)
        abort();
    char *printable = text_printable(line);
    if (prefixed)
        fprintf(stream, "hiccup%s%s: ", running ? " " : "", running ? running->name : "");
    fprintf(stream, "%s\n", printable);
    free(printable);
    free(line);
}

#define PRINT_LINE(stream, prefixed)                     \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        print_line(stream, prefixed, format, arguments); \
        va_end(arguments);                               \
    } while (0)

void cli_line(FILE *stream, const char *format, ...)
{
    PRINT_LINE(stream, false);
}

void cli_data_line(FILE *stream, const char *text)
{
    if (isatty(fileno(stream)))
        cli_line(stream, "%s", text);
    else
        fprintf(stream, "%s\n", text);
}

void cli_print_json(cJSON *json)
{
    char *text = json_print(json);
    cli_data_line(stdout, text);
    free(text);
    cJSON_Delete(json);
}

void cli_note(const char *format, ...)
{
    PRINT_LINE(stderr, true);
}

int cli_fail(const char *format, ...)
{
    PRINT_LINE(stderr, true);
    return EXIT_FAILED;
}

int cli_fail_with(struct buffer *why)
{
    cli_fail("%s", buffer_text(why));
    buffer_free(why);
    return EXIT_FAILED;
}

int cli_misuse(const char *format, ...)
{
    PRINT_LINE(stderr, true);
    fprintf(stderr, "Try 'hiccup %s%s--help'.\n", running ? running->name : "", running ? " " : "");
    return EXIT_USAGE;
}

/* getopt_long takes any unique start of a name, which a later release's option could break. */
static void refuse_abbreviation(const char *typed, const char *name)
{
    int length = (int)strcspn(typed, "=");
    if ((size_t)length != strlen("--") + strlen(name))
        exit(cli_misuse("unknown option %.*s; did you mean --%s?", length, typed, name));
}

/* An empty value is usually a script's unset variable, and would act as "all" or as ".". */
static void refuse_empty_value(const struct option *option)
{
    if (option->has_arg && !*optarg && strcmp(option->name, "app-version") != 0)
        exit(cli_misuse("--%s needs a value", option->name));
}

int cli_option(int argc, char **argv, const char *short_options, const struct option *options)
{
    enum {
        HELP = 0x10000
    };
    struct option all[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, HELP}};
    for (size_t i = 0; i < MAX_OPTIONS && options[i].name; i++)
        all[i + 1] = options[i];
    bool in_order = short_options[0] == '+';
    char letters[2 * MAX_OPTIONS];
    snprintf(letters, sizeof letters, "%s:h%s", in_order ? "+" : "", short_options + in_order);

    int index = -1, option = getopt_long(argc, argv, letters, all, &index);
    const char *name = index < 0 ? NULL : all[index].name;
    if (name) {
        bool value_apart = all[index].has_arg && optarg == argv[optind - 1];
        refuse_abbreviation(argv[optind - 1 - value_apart], name);
        refuse_empty_value(&all[index]);
    }
    if (option == HELP || option == 'h') {
        fputs(running->help, stdout);
        exit(EXIT_DONE);
    }
    if (option == ':')
        exit(cli_misuse("%s needs a value", argv[optind - 1]));
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        exit(cli_misuse("unknown option -%c", optopt));
    if (option == '?')
        exit(cli_misuse("unknown option %s", argv[optind - 1]));
    return option;
}

double cli_number(const char *option, const char *text, double min, double max)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= min && value <= max))
        exit(cli_misuse("%s takes a number from %.15g to %.15g, not '%s'", option, min, max, text));
    return value;
}

uint64_t cli_count(const char *option, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    errno = 0;
    uintmax_t value = strtoumax(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < min || value > max)
        exit(cli_misuse("%s takes a whole number from %ju to %ju, not '%s'", option, (uintmax_t)min,
                        (uintmax_t)max, text));
    return value;
}

const char *cli_name(const char *option, const char *text)
{
    if (strlen(text) >= PROTO_NAME_SIZE)
        exit(cli_misuse("%s takes up to %u bytes", option, PROTO_NAME_SIZE - 1));
    return text;
}

bool cli_fancy(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           !(terminal && !strcmp(terminal, "dumb"));
}
