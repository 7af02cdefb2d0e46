#include "cli/query/filter.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool parse_age(const char *text, int64_t *since_ms)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};

    if (*text < '0' || *text > '9')
        return false;
    char *unit;
    double amount = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            double ms = (double)unix_ms() - amount * units[i].seconds * 1000;
            *since_ms = ms > 0 ? (int64_t)ms : 0;
            return true;
        }
    }
    return false;
}

static bool parse_time(const char *text, int64_t *since_ms)
{
    struct tm utc = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &utc);
    if (rest && (*rest == 'T' || *rest == ' '))
        rest = strptime(rest + 1, "%H:%M", &utc);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &utc);
    if (!rest)
        return false;
    int64_t ms = 0;
    if (*rest == '.')
        for (int64_t worth = 100; *++rest >= '0' && *rest <= '9'; worth /= 10)
            ms += worth * (*rest - '0');
    /* timegm turns 31 February into March. */
    int day = utc.tm_mday;
    *since_ms = (int64_t)timegm(&utc) * 1000 + ms;
    return (!*rest || strcmp(rest, "Z") == 0) && utc.tm_mday == day && utc.tm_year >= 70;
}

int64_t filter_since_ms(const char *text)
{
    int64_t since_ms = 0;
    if (!parse_age(text, &since_ms) && !parse_time(text, &since_ms))
        exit(cli_misuse("--since takes an age such as 90m, 12h or 7d, or a time in UTC such as "
                        "2026-01-31 or 2026-01-31T12:00, not '%s'",
                        text));
    return since_ms;
}

void filter_take_option(struct records_filter *filter, int option)
{
    if (option == 'a')
        filter->app = optarg;
    else if (option == 'v')
        filter->app_version = optarg;
    else if (option == 's')
        filter->session_id = optarg;
    else if (option == 'e')
        filter->name = optarg;
    else if (option == 't')
        filter->since_ms = filter_since_ms(optarg);
    else if (option == 'n')
        filter->last = cli_count("--newest", optarg, 1, UINT32_MAX);
    else
        filter->state_dir = optarg;
}

bool filter_is_narrowed(const struct records_filter *filter)
{
    return filter->app || filter->app_version || filter->session_id || filter->name ||
           filter->since_ms;
}

const char *filter_explain_none(const struct records_filter *filter)
{
    return filter_is_narrowed(filter) ? "No stored event matches." : "No events are stored.";
}
