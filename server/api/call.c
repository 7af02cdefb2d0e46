#include "server/api/call.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/row.h"

#define DAY_LENGTH (sizeof "2026-01-31" - 1)

const char *const dimension_names[HICCUP_DIMENSIONS + 1] = {
    [DIMENSION_SCENE] = "scene", [DIMENSION_DEVICE] = "device", [DIMENSION_GPU] = "gpu"};

cJSON *call_fail(struct call *call, unsigned status, const char *format, ...)
{
    if (call->error_status)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&call->error, format, arguments) < 0)
        abort();
    va_end(arguments);
    call->error_status = status;
    return NULL;
}

const char *call_text(const struct call *call, const char *name)
{
    const char *text = request_query(call->request, name);
    return text && *text ? text : NULL;
}

size_t call_number(struct call *call, const char *name, size_t min, size_t max, size_t otherwise)
{
    const char *text = call_text(call, name);
    if (!text)
        return otherwise;
    size_t number = strtoul(text, NULL, 10);
    if (!text[strspn(text, "0123456789")] && number >= min && number <= max)
        return number;
    call_fail(call, 400, "%s must be a whole number from %zu to %zu", name, min, max);
    return otherwise;
}

int call_choice(struct call *call, const char *name, const char *const choices[], int otherwise)
{
    const char *text = call_text(call, name);
    for (int i = 0; text && choices[i]; i++)
        if (!strcmp(text, choices[i]))
            return i;
    if (text) {
        struct buffer list = {0};
        for (size_t i = 0; choices[i]; i++)
            buffer_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
        call_fail(call, 400, "%s must be %s", name, buffer_text(&list));
        buffer_free(&list);
    }
    return otherwise;
}

static void format_day(int32_t day, char text[TIMESTAMP_SIZE])
{
    timestamp_format(day * MS_PER_DAY, text);
    text[DAY_LENGTH] = '\0';
}

static int32_t read_day(struct call *call, const char *name, int32_t otherwise)
{
    const char *text = call_text(call, name);
    if (!text)
        return otherwise;
    char time[TIMESTAMP_SIZE];
    snprintf(time, sizeof time, "%.10sT00:00:00", text);
    int32_t day = (int32_t)(row_time_s(time) * 1000 / MS_PER_DAY);
    /* The parser takes 30 February too. */
    format_day(day, time);
    if (strcmp(time, text) != 0)
        call_fail(call, 400, "%s must be a day such as 2026-01-31", name);
    return day;
}

static void read_filter(struct call *call, const char *const parameters[])
{
    const char *unknown =
        request_unknown_query(call->request, parameters ? parameters : (const char *[]){NULL});
    if (unknown)
        call_fail(call, 400, "this route has no parameter '%.40s'", unknown);

    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        call->filter.names[i] = call_text(call, dimension_names[i]);
    call->filter.version = call_text(call, "version");
    call->filter.first_day = read_day(call, "since", 0);
    call->filter.last_day = read_day(call, "until", INT32_MAX);
    if (call->filter.first_day > call->filter.last_day)
        call_fail(call, 400, "since is after until");
}

bool call_begin(struct call *call, struct request *request, const char *const parameters[])
{
    *call = (struct call){.request = request, .queries = request->store->queries};
    read_filter(call, parameters);
    if (!call->error_status) {
        int error = call->queries->begin(request->store, request->app, &call->snapshot, &call->app);
        if (error == -ENOENT) {
            call_fail(call, 404, "there is no such game");
        } else if (error) {
            respond_store_error(request, error);
            return false;
        }
    }
    return !call->error_status || call_end(call);
}

bool call_end(struct call *call)
{
    /* After the store's error nothing was found, so a 404 would mislead. */
    int error = call->snapshot ? call->queries->end(call->snapshot) : 0;
    if (error)
        respond_store_error(call->request, error);
    else if (call->error_status)
        respond_error(call->request, call->error_status, "%s", call->error);
    free(call->error);
    return !error && !call->error_status;
}

void call_serve(struct request *request, const char *const parameters[],
                cJSON *(*answer)(struct call *call))
{
    struct call call;
    if (!call_begin(&call, request, parameters))
        return;
    cJSON *json = answer(&call);
    if (call_end(&call))
        respond_json(request, 200, json);
    else
        cJSON_Delete(json);
}

void json_add_day(cJSON *json, const char *key, int32_t day)
{
    char text[TIMESTAMP_SIZE];
    format_day(day, text);
    json_add_text(json, key, text);
}

void json_add_time(cJSON *json, const char *key, int64_t time_ms)
{
    char text[TIMESTAMP_SIZE];
    timestamp_format(time_ms, text);
    json_add_text(json, key, text);
}

void json_add_rounded(cJSON *json, const char *key, double count)
{
    if (!isnan(count))
        json_add_count(json, key, count < 0x1p63 ? (uint64_t)llround(count) : UINT64_MAX);
}

void json_add_known_text(cJSON *json, const char *key, const char *text)
{
    json_add_text(json, key, text && *text ? text : NULL);
}

void json_add_players(cJSON *json, const struct total *total)
{
    json_add_count(json, "players", total->players);
    if (total->players_estimated)
        json_add_bool(json, "players_estimated", true);
}
