#include "cli/query/clickhouse_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"

static bool is_table_name(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    size_t first = strspn(name, letters);
    size_t second = name[first] == '.' ? strspn(name + first + 1, letters) : 0;
    return first > 0 && name[second ? first + 1 + second : first] == '\0';
}

bool clickhouse_take_option(struct clickhouse_options *options, int option)
{
    if (option == 'U')
        options->url = optarg;
    else if (option == 'T')
        options->table = optarg;
    else if (option == 'C')
        options->ca_file = optarg;
    else
        return false;
    return true;
}

void clickhouse_finish_options(struct clickhouse_options *options, const char *default_table)
{
    if (!options->url && (options->table || options->ca_file))
        exit(cli_misuse("--table and --ca-file need --clickhouse"));
    if (!options->table)
        options->table = default_table;
    if (!is_table_name(options->table))
        exit(
            cli_misuse("--table takes a name such as %s, not '%s'", default_table, options->table));
}

int cli_open_clickhouse(struct clickhouse *clickhouse, const struct clickhouse_options *options)
{
    int error = clickhouse_open(clickhouse, options);
    if (error == -EINVAL)
        return cli_misuse("--clickhouse takes a URL such as http://localhost:8123");
    if (error == -EPERM)
        return cli_misuse("every user of this machine can read a password in a command line: "
                          "take it out of the URL, and set CLICKHOUSE_PASSWORD");
    return error ? cli_fail("%s", clickhouse->why) : EXIT_DONE;
}
