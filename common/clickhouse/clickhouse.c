#include "common/clickhouse/clickhouse.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/fields.h"
#include "common/http/proxy.h"

#define CONNECT_TIMEOUT_S 10L
#define QUICK_TIMEOUT_S 30L
#define INSERT_TIMEOUT_S 300L
#define SELECT_TIMEOUT_S 3600L
#define MAX_ANSWER_BYTES (256 * MIB)
#define MAX_ERROR_LENGTH 400

/* Replaces `why` with the message, and returns `error`. */
PRINTF_LIKE(3, 4) static int fail(struct clickhouse *clickhouse, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clickhouse->why, sizeof clickhouse->why, format, arguments);
    va_end(arguments);
    return error;
}

/* Returns "" if the URL has no such part. The caller frees the result. */
static char *url_part(CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(url, which, &part, CURLU_DEFAULT_PORT);
    char *copy = xstrdup(part ? part : "");
    curl_free(part);
    return copy;
}

/* No message may repeat the URL: it could hold a password in a form that is not detected here. */
static int set_url(struct clickhouse *clickhouse, const char *text)
{
    CURLU *url = curl_url();
    bool parsed = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    /* Without this, an error that comes after the first rows would arrive under status 200. */
    curl_url_set(url, CURLUPART_QUERY, "wait_end_of_query=1", CURLU_APPENDQUERY);
    char *scheme = url_part(url, CURLUPART_SCHEME), *host = url_part(url, CURLUPART_HOST);
    char *port = url_part(url, CURLUPART_PORT), *password = url_part(url, CURLUPART_PASSWORD);
    char *query = url_part(url, CURLUPART_QUERY), *user = url_part(url, CURLUPART_USER);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);

    int error = 0;
    if (!parsed || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        error = fail(clickhouse, -EINVAL, "the URL is not one of http or https");
    else if (*password || strstr(query, "password="))
        error = fail(clickhouse, -EPERM, "the URL holds a password");

    const char *login = *user ? user : getenv("CLICKHOUSE_USER");
    const char *secret = getenv("CLICKHOUSE_PASSWORD");
    if (login || secret) {
        curl_easy_setopt(clickhouse->curl, CURLOPT_USERNAME, login && *login ? login : "default");
        curl_easy_setopt(clickhouse->curl, CURLOPT_PASSWORD, secret ? secret : "");
    }
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    clickhouse->url = url_part(url, CURLUPART_URL);
    clickhouse->server = xprintf("%s:%s", host, port);

    char *parts[] = {scheme, host, port, password, query, user};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
    curl_url_cleanup(url);
    return error;
}

static int fail_with_answer(struct clickhouse *clickhouse, long code)
{
    const struct buffer *answer = &clickhouse->answer.body;
    /* Newer servers answer with an error in the format that was asked for. */
    cJSON *json = json_parse(buffer_text(answer), answer->size);
    char *text = xstrdup(json_get_text(json, "exception", buffer_text(answer)));
    const char *secret = getenv("CLICKHOUSE_PASSWORD");
    for (char *at = text; secret && *secret && (at = strstr(at, secret)); at += strlen(secret))
        memset(at, '*', strlen(secret));
    for (char *at = text; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';

    bool refused = code == 401 || code == 403;
    fail(clickhouse, -EIO, "%s answered %ld%s: %.*s", clickhouse->server, code,
         refused ? " (check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD)" : "", MAX_ERROR_LENGTH, text);
    free(text);
    cJSON_Delete(json);
    return -EIO;
}

void clickhouse_prepare(struct clickhouse *clickhouse, const char *settings, const char *body,
                        long timeout_s)
{
    char *url = xprintf("%s%s", clickhouse->url, settings);
    curl_easy_setopt(clickhouse->curl, CURLOPT_URL, url);
    curl_easy_setopt(clickhouse->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(clickhouse->curl, CURLOPT_TIMEOUT, timeout_s);
    curl_easy_setopt(clickhouse->curl, CURLOPT_ERRORBUFFER, clickhouse->curl_error);
    buffer_free(&clickhouse->answer.body);
    http_keep_answer(clickhouse->curl, &clickhouse->answer);
    free(url);
}

int clickhouse_conclude(struct clickhouse *clickhouse, CURLcode result)
{
    if (result == CURLE_WRITE_ERROR)
        return fail(clickhouse, -EIO, "%s answered with over %u MiB", clickhouse->server,
                    MAX_ANSWER_BYTES / MIB);
    if (result != CURLE_OK)
        return fail(clickhouse, -EIO, "no answer from ClickHouse at %s: %s", clickhouse->server,
                    *clickhouse->curl_error ? clickhouse->curl_error : curl_easy_strerror(result));
    long code = 0;
    curl_easy_getinfo(clickhouse->curl, CURLINFO_RESPONSE_CODE, &code);
    return code == 200 ? 0 : fail_with_answer(clickhouse, code);
}

static int post(struct clickhouse *clickhouse, const char *settings, const char *body,
                long timeout_s)
{
    clickhouse_prepare(clickhouse, settings, body, timeout_s);
    return clickhouse_conclude(clickhouse, curl_easy_perform(clickhouse->curl));
}

static cJSON *select_within(struct clickhouse *clickhouse, const char *sql, long timeout_s)
{
    char *body = xprintf("%s FORMAT JSONCompact", sql);
    struct buffer *answer = &clickhouse->answer.body;
    cJSON *rows = NULL;
    if (post(clickhouse, "", body, timeout_s) == 0) {
        cJSON *json = json_parse(buffer_text(answer), answer->size);
        if (json_get(json, "exception"))
            fail_with_answer(clickhouse, 200);
        else if (!cJSON_IsArray(json_get(json, "data")))
            fail(clickhouse, -EIO, "%s answered, but not with ClickHouse's rows",
                 clickhouse->server);
        else
            rows = cJSON_DetachItemFromObjectCaseSensitive(json, "data");
        cJSON_Delete(json);
    }
    buffer_free(answer);
    free(body);
    return rows;
}

cJSON *clickhouse_select(struct clickhouse *clickhouse, const char *sql)
{
    return select_within(clickhouse, sql, SELECT_TIMEOUT_S);
}

int clickhouse_insert(struct clickhouse *clickhouse, const struct buffer *rows)
{
    char *body =
        xprintf("INSERT INTO %s FORMAT JSONEachRow\n%s", clickhouse->table, buffer_text(rows));
    int error = post(clickhouse, "&insert_distributed_sync=1", body, INSERT_TIMEOUT_S);
    free(body);
    return error;
}

static enum column_kind kind_of(const char *type)
{
    /* The first substring that matches decides, so Nullable(…) and LowCardinality(…) match too. */
    static const struct {
        const char *part;
        enum column_kind kind;
    } kinds[] = {
        {"Array(", COLUMN_ARRAY},  {"Map(", COLUMN_OTHER},    {"FixedString", COLUMN_OTHER},
        {"String", COLUMN_TEXT},   {"DateTime", COLUMN_TIME}, {"Float", COLUMN_FLOAT},
        {"UInt8", COLUMN_BOOL},    {"Bool", COLUMN_BOOL},     {"UInt", COLUMN_OTHER},
        {"Int64", COLUMN_INTEGER},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(type, kinds[i].part))
            return kinds[i].kind;
    return COLUMN_OTHER;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct column *)a)->name, ((const struct column *)b)->name);
}

static int read_columns(struct clickhouse *clickhouse)
{
    char *sql = xprintf("DESCRIBE TABLE %s", clickhouse->table);
    cJSON *rows = select_within(clickhouse, sql, QUICK_TIMEOUT_S);
    free(sql);
    if (!rows)
        return -EIO;

    clickhouse->columns = xcalloc((size_t)cJSON_GetArraySize(rows), sizeof *clickhouse->columns);
    for (const cJSON *row = rows->child; row; row = row->next) {
        const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(row, 0));
        const char *type = cJSON_GetStringValue(cJSON_GetArrayItem(row, 1));
        if (name && type)
            clickhouse->columns[clickhouse->column_count++] =
                (struct column){xstrdup(name), kind_of(type)};
    }
    cJSON_Delete(rows);
    qsort(clickhouse->columns, clickhouse->column_count, sizeof *clickhouse->columns, by_name);

    static const char *const needed[] = {"id", "event", FIELD(session_id), "context_app_version"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!clickhouse_column(clickhouse, needed[i]))
            return fail(clickhouse, -EIO, "%s is no table of events: it has no column %s",
                        clickhouse->table, needed[i]);
    return 0;
}

int clickhouse_open(struct clickhouse *clickhouse, const struct clickhouse_options *options)
{
    *clickhouse = (struct clickhouse){.curl = curl_easy_init(),
                                      .table = options->table,
                                      .answer.max_bytes = (size_t)MAX_ANSWER_BYTES};
    if (!clickhouse->curl)
        return fail(clickhouse, -EIO, "cannot start libcurl");
    int error = set_url(clickhouse, options->url);
    if (error)
        return error;

    curl_easy_setopt(clickhouse->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(clickhouse->curl, CURLOPT_NOSIGNAL, 1L);
    http_set_proxy_and_trust(clickhouse->curl, clickhouse->url, "",
                             options->ca_file ? options->ca_file : "");
    return options->table ? read_columns(clickhouse) : 0;
}

void clickhouse_close(struct clickhouse *clickhouse)
{
    for (size_t i = 0; i < clickhouse->column_count; i++)
        free(clickhouse->columns[i].name);
    free(clickhouse->columns);
    buffer_free(&clickhouse->answer.body);
    free(clickhouse->server);
    free(clickhouse->url);
    curl_easy_cleanup(clickhouse->curl);
}

const struct column *clickhouse_column(const struct clickhouse *clickhouse, const char *name)
{
    return bsearch(&(struct column){.name = (char *)name}, clickhouse->columns,
                   clickhouse->column_count, sizeof *clickhouse->columns, by_name);
}

uint64_t clickhouse_count(const cJSON *value)
{
    if (cJSON_IsString(value))
        return strtoull(value->valuestring, NULL, 10);
    double number = cJSON_GetNumberValue(value);
    return number >= 0 && number < 0x1p64 ? (uint64_t)number : 0;
}

void clickhouse_add_number(struct buffer *out, uint64_t number)
{
    char digits[20], *start = digits + sizeof digits;
    do
        *--start = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    buffer_add(out, start, (size_t)(digits + sizeof digits - start));
}

void clickhouse_quote(struct buffer *sql, const char *text)
{
    buffer_add_text(sql, "'");
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            buffer_add_text(sql, "\\");
        buffer_add(sql, text, 1);
    }
    buffer_add_text(sql, "'");
}
