#include "cli/query/records.h"

#include "cli/base/cli.h"
#include "cli/query/rpc.h"
#include "cli/query/store_client.h"

static cJSON *first_request(const struct records_filter *filter)
{
    cJSON *request = rpc_request("records");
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

static int read_pages(const struct store_client *client, const struct records_filter *filter,
                      bool (*visit)(void *context, const struct record *record), void *context)
{
    cJSON *request = first_request(filter);
    struct buffer page = {0};
    struct record record = {0};
    int status = EXIT_DONE;
    /* Records may arrive while we read, but no more than `last` were asked for. */
    for (uint64_t wanted = filter->last ? filter->last : UINT64_MAX; wanted && !status;) {
        if (store_client_ask(client, request, &page) != 0)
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
    struct store_client client;
    struct buffer why = {0};
    int error = store_client_open(&client, filter->state_dir, STORE_READ_ONLY, &why);
    int status = EXIT_DONE;
    if (!error)
        status = read_pages(&client, filter, visit, context);
    else if (error != -ENOENT)
        status = cli_fail("%s", buffer_text(&why));
    store_client_close(&client);
    buffer_free(&why);
    return status;
}

struct row_visitor {
    int (*visit)(void *context, const cJSON *row);
    void *context;
    int status;
};

static bool visit_record(void *context, const struct record *record)
{
    struct row_visitor *visitor = context;
    const char *why;
    cJSON *row = row_parse(record->json, record->size, &why);
    visitor->status = row ? visitor->visit(visitor->context, row)
                          : cli_fail("stored event %jd is damaged: %s", (intmax_t)record->id, why);
    cJSON_Delete(row);
    return visitor->status == EXIT_DONE;
}

int records_each_row(const struct records_filter *filter,
                     int (*visit)(void *context, const cJSON *row), void *context)
{
    struct row_visitor visitor = {visit, context, EXIT_DONE};
    int status = records_each(filter, visit_record, &visitor);
    return status == EXIT_DONE ? visitor.status : status;
}
