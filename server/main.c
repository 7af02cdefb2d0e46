/* hiccup-server: its command line. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/commands/command.h"
#include "server/symbols/reader.h"

#define SYSTEM_CONFIG "/etc/hiccup/hiccup-server.conf"

static const char help[] =
    "Usage: hiccup-server [--listen HOST:PORT] [--check-config]\n"
    "       hiccup-server key add --role ROLE [--app NAME]\n"
    "       hiccup-server key list [--json]\n"
    "       hiccup-server key remove ID|KEY\n"
    "       hiccup-server import FILE...\n"
    "       hiccup-server backup NEW_FOLDER\n"
    "       hiccup-server forget --app NAME [--dry-run] [--json] ID\n"
    "       hiccup-server setup|move|sync\n"
    "Receives games' events, and shows in a browser which stutters to fix first.\n"
    "'import' reads the output of 'hiccup events --json', gzipped or not.\n"
    "'forget' deletes a player's sessions, by their anonymous id or user id.\n"
    "On ClickHouse, 'setup' makes or upgrades the tables, 'move' copies the data folder's\n"
    "SQLite store there, and 'sync' counts the events that 'hiccup export' has put there.\n"
    "Every command but 'move' works while the server runs.\n"
    "\n"
    "  --data DIR          the folder of all the data, instead of /var/lib/hiccup-server\n"
    "  --config FILE       the settings; without this and --data,\n"
    "                      " SYSTEM_CONFIG " if it exists\n"
    "  --check-config      validate the config, print the settings in force and exit\n"
    "  --listen HOST:PORT  instead of 127.0.0.1:8480; port 0 picks a free one\n"
    "  --role ROLE         write, which ships in the game; symbols, to upload debug files;\n"
    "                      read, for one game or without --app all; or admin\n"
    "  --app NAME          the game, by the name that it gives hiccup_init\n"
    "  --dry-run           count what 'forget' would delete, and delete nothing\n"
    "  --json              print a line of JSON for each key, or for what 'forget' found\n"
    "  --help, --version\n";

static const struct option options[] = {
    {"data", required_argument, NULL, 'd'},
    {"config", required_argument, NULL, 'c'},
    {"check-config", no_argument, NULL, 'k'},
    {"listen", required_argument, NULL, 'l'},
    {"role", required_argument, NULL, 'r'},
    {"app", required_argument, NULL, 'a'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {"dry-run", no_argument, NULL, 'n'},
    {0},
};

static const struct command {
    const char *words[2];
    int (*run)(const struct settings *settings, const struct arguments *arguments);
    const char *options; /* the letters of those that it takes besides --data and --config */
    const char *operand; /* NULL if it takes none */
    bool takes_many;
} commands[] = {
    {{"key", "add"}, command_key_add, "ra", NULL, false},
    {{"key", "list"}, command_key_list, "j", NULL, false},
    {{"key", "remove"}, command_key_remove, "", "a key or its id", false},
    {{"import"}, command_import, "", "a file of events", true},
    {{"backup"}, command_backup, "", "the name of a new folder", false},
    {{"forget"}, command_forget, "anj", "a player's id", false},
    {{"setup"}, command_setup, "", NULL, false},
    {{"move"}, command_move, "", NULL, false},
    {{"sync"}, command_sync, "", NULL, false},
    {{NULL}, command_serve, "lk", NULL, false},
};

/* Each option's value by its letter: NULL if it was not given, and "" for a flag. */
typedef const char *option_values[128];

/* getopt takes an abbreviation, which a later option could make ambiguous in someone's script. */
static void refuse_abbreviation(char **argv, const char *name)
{
    const char *typed = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
    int length = (int)strcspn(typed, "=");
    if ((size_t)length != strlen("--") + strlen(name))
        exit(command_misuse("unknown option '%.*s'; did you mean --%s?", length, typed, name));
}

static void read_options(int argc, char **argv, option_values values)
{
    opterr = 0;
    for (int letter, index = -1; (letter = getopt_long(argc, argv, ":h", options, &index)) != -1;
         index = -1) {
        if (letter == '?' && optopt && argv[optind - 1][1] != '-')
            exit(command_misuse("unknown option '-%c'", optopt));
        if (letter == '?')
            exit(command_misuse("unknown option '%s'", argv[optind - 1]));
        if (letter == ':')
            exit(command_misuse("%s needs a value", argv[optind - 1]));
        if (index >= 0)
            refuse_abbreviation(argv, options[index].name);
        if (optarg && !*optarg)
            exit(command_misuse("--%s needs a value", options[index].name));
        values[letter] = optarg ? optarg : "";
    }
}

/* Takes the command's words off the operands. The last command has none, so one always fits. */
static const struct command *find_command(struct arguments *arguments)
{
    for (const struct command *command = commands;; command++) {
        int length = !command->words[0] ? 0 : !command->words[1] ? 1 : 2, same = 0;
        while (same < length && same < arguments->operand_count &&
               !strcmp(command->words[same], arguments->operands[same]))
            same++;
        if (same == length) {
            arguments->operands += length;
            arguments->operand_count -= length;
            return command;
        }
    }
}

static int check_usage(const struct command *command, const struct arguments *arguments,
                       option_values values)
{
    int most = !command->operand ? 0 : command->takes_many ? arguments->operand_count : 1;
    if (arguments->operand_count > most && !strcmp(arguments->operands[most], "key"))
        return command_misuse("key is followed by add, list or remove");
    if (arguments->operand_count > most)
        return command_misuse(command->words[0] ? "unexpected argument '%s'"
                                                : "unknown command '%s'",
                              arguments->operands[most]);
    if (command->operand && !arguments->operand_count)
        return command_misuse("this command needs %s", command->operand);
    for (const struct option *option = options; option->name; option++)
        if (values[option->val] && !strchr("dc", option->val) &&
            !strchr(command->options, option->val))
            return command_misuse("this command takes no --%s", option->name);
    return EXIT_SUCCESS;
}

static void override(char **setting, const char *value)
{
    if (value) {
        free(*setting);
        *setting = xstrdup(value);
    }
}

static int run(const struct command *command, const struct arguments *arguments,
               option_values values)
{
    const char *config = values['c'];
    if (!config && !values['d'] && access(SYSTEM_CONFIG, F_OK) == 0)
        config = SYSTEM_CONFIG;
    struct buffer errors = {0};
    struct settings *settings = settings_load(config, &errors);
    fputs(buffer_text(&errors), stderr);
    buffer_free(&errors);
    if (!settings)
        return EXIT_FAILURE;
    override(&settings->data_dir, values['d']);
    override(&settings->listen, values['l']);
    int status = *settings->data_dir ? command->run(settings, arguments)
                                     : command_misuse("data is empty in the config; name a folder");
    settings_free(settings);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], READER_COMMAND))
        return reader_main(argc, argv);
    /* A file size limit then fails a write, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
    option_values values = {0};
    read_options(argc, argv, values);
    struct arguments arguments = {
        .role = values['r'],
        .app = values['a'],
        .json = values['j'],
        .check_config = values['k'],
        .dry_run = values['n'],
        .operands = argv + optind,
        .operand_count = argc - optind,
    };
    const struct command *command = find_command(&arguments);

    int status = EXIT_SUCCESS;
    if (values['h'])
        fputs(help, stdout);
    else if (values['v'])
        puts("hiccup-server " HICCUP_BUILD_VERSION);
    else if ((status = check_usage(command, &arguments, values)) == EXIT_SUCCESS)
        status = run(command, &arguments, values);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
