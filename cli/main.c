/* The `hiccup` tool. */
#include <string.h>

#include "cli/base/cli.h"

#define ENTRY(name) extern const struct command command_##name;
#include "commands.def"
#undef ENTRY

#define ENTRY(name) &command_##name,
static const struct command *const commands[] = {
#include "commands.def"
    NULL,
};

static void print_help(FILE *stream)
{
    fputs("Usage: hiccup COMMAND [OPTION]...\nFrame-time telemetry for games.\n\n", stream);
    for (size_t i = 0; commands[i]; i++)
        fprintf(stream, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'hiccup COMMAND --help' explains one; 'hiccup --version' prints the version.\n",
          stream);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("hiccup " HICCUP_BUILD_VERSION);
        return EXIT_DONE;
    }
    for (size_t i = 0; commands[i]; i++)
        if (!strcmp(argv[1], commands[i]->name))
            return cli_run(commands[i], argc - 1, argv + 1);
    return cli_misuse("unknown command '%s'", argv[1]);
}
