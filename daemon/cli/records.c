#include "daemon/cli/records.h"

#include <time.h>

#include "daemon/cli/cli.h"
#include "daemon/cli/remote.h"
#include "daemon/cli/source.h"

static cJSON *first_request(const struct records_filter *filter)
{
    cJSON *request = remote_request("records");
    json_add_text(request, "kind", filter->traces ? "trace" : "event");
    json_add_text(request, "app", filter->app);
    json_add_text(request, "app_version", filter->app_version);
    json_add_text(request, "session_id", filter->session_id);
    json_add_text(request, "name", filter->name);
    json_add_int(request, "since_ms", filter->since_ms);
    json_add_count(request, "last", filter->last);
    return request;
}

/* Cuts "ID STATE JSON\n" off the page. */
static bool take_record(char **page, struct record *record)
{
    char *line = strsep(page, "\n");
    const char *id = strsep(&line, " ");
    record->state = strsep(&line, " ");
    if (!*page || !line)
        return false;
    record->id = strtoll(id, NULL, 10);
    record->json = line;
    record->size = (size_t)(*page - 1 - line);
    return true;
}

static int read_pages(const struct source *source, const struct records_filter *filter,
                      bool (*visit)(void *context, const struct record *record), void *context)
{
    cJSON *request = first_request(filter);
    struct buffer page = {0};
    struct record record = {0};
    int status = EXIT_DONE;
    /* Records may arrive while we read, but no more than `last` were asked for. */
    for (uint64_t wanted = filter->last ? filter->last : UINT64_MAX; wanted && !status;) {
        if (source_ask(source, request, &page) != 0)
            status = cli_fail("%s", buffer_text(&page));
        if (!page.size)
            break;
        for (char *rest = page.data; wanted && !status && *rest;) {
            int64_t previous_id = record.id;
            if (!take_record(&rest, &record) || record.id <= previous_id)
                status = cli_fail("the daemon's answer is not a list of records");
            else
                wanted = visit(context, &record) ? wanted - 1 : 0;
        }
        json_add_int(request, "after", record.id);
        json_add_count(request, "last", 0);
    }
    buffer_free(&page);
    cJSON_Delete(request);
    return status;
}

int records_each(const struct records_filter *filter,
                 bool (*visit)(void *context, const struct record *record), void *context)
{
    struct source source;
    struct buffer why = {0};
    int error = source_open(&source, filter->state_dir, STORE_READ_ONLY, &why);
    int status = EXIT_DONE;
    if (!error)
        status = read_pages(&source, filter, visit, context);
    else if (error != -ENOENT)
        status = cli_fail("%s", buffer_text(&why));
    source_close(&source);
    buffer_free(&why);
    return status;
}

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

int64_t records_since_option(const char *text)
{
    int64_t since_ms = 0;
    if (!parse_age(text, &since_ms) && !parse_time(text, &since_ms))
        exit(cli_misuse("--since takes an age such as 90m, 12h or 7d, or a time in UTC such as "
                        "2026-01-31 or 2026-01-31T12:00, not '%s'",
                        text));
    return since_ms;
}
