#include "server/store/clickhouse/link.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_MS 1000
/* While a statement runs, each shard is pinged this often, and must answer within the timeout. */
#define PING_INTERVAL_NS (5 * NS_PER_S)
#define PING_TIMEOUT_S 10L
#define LOCK_RETRY_US 20000
#define MUTATION_RETRY_US 50000
/* ClickHouse's QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING. */
#define LOCK_IS_HELD "Code: 216"

void link_fail(struct link *link, int error, const char *format, ...)
{
    if (link->error)
        return;
    link->error = error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link->cause, sizeof link->cause, format, arguments);
    va_end(arguments);
}

struct link *link_new(const char *urls, const char *ca_file)
{
    struct link *link = xcalloc(1, sizeof *link);
    *link = (struct link){.multi = curl_multi_init(), .settings = ""};
    char *copy = xstrdup(urls), *rest;
    /* libcurl keeps pointers into each shard, so the array must never move. */
    size_t most = 1;
    for (const char *at = urls; *at; at++)
        most += *at == ' ';
    link->shards = xcalloc(most, sizeof *link->shards);
    for (char *url = strtok_r(copy, " ", &rest); url; url = strtok_r(NULL, " ", &rest)) {
        struct clickhouse *shard = &link->shards[link->shard_count++];
        int error = clickhouse_open(shard, &(struct clickhouse_options){url, NULL, ca_file});
        if (error)
            link_fail(link, error, "shard %zu of `shards`, which has spaces between its URLs: %s",
                      link->shard_count, shard->why);
    }
    free(copy);
    if (link->shard_count == 0 || link->shard_count > MAX_SHARDS)
        link_fail(link, -EINVAL, "shards must have from 1 to %d URLs", MAX_SHARDS);
    if (!link->multi)
        link_fail(link, -EIO, "cannot start libcurl");
    return link;
}

void link_free(struct link *link)
{
    for (size_t i = 0; i < link->shard_count; i++)
        clickhouse_close(&link->shards[i]);
    curl_multi_cleanup(link->multi);
    free(link->shards);
    free(link);
}

static void start(struct link *link, struct clickhouse *shard, const char *statement)
{
    char *settings = xprintf("%s%s%s", link->settings, link->lock ? "&query_id=" : "",
                             link->lock ? link->lock : "");
    clickhouse_prepare(shard, settings, statement, link->timeout_s);
    free(settings);
    /* libcurl sends a request again if a reused connection breaks, which could insert it twice. */
    bool inserts = !strncmp(statement, "INSERT", strlen("INSERT"));
    curl_easy_setopt(shard->curl, CURLOPT_FRESH_CONNECT, (long)inserts);
    curl_easy_setopt(shard->curl, CURLOPT_FORBID_REUSE, (long)inserts);
    curl_easy_setopt(shard->curl, CURLOPT_PRIVATE, shard);
    if (curl_multi_add_handle(link->multi, shard->curl) != CURLM_OK)
        link_fail(link, -EIO, "libcurl cannot start a request");
}

/* Any answer will do, even an error or a refused connection. */
static bool hangs(const struct clickhouse *shard)
{
    struct clickhouse ping = {
        .curl = curl_easy_duphandle(shard->curl), .url = shard->url, .answer.max_bytes = KIB};
    clickhouse_prepare(&ping, "", LINK_PING, PING_TIMEOUT_S);
    bool timed_out = curl_easy_perform(ping.curl) == CURLE_OPERATION_TIMEDOUT;
    curl_easy_cleanup(ping.curl);
    buffer_free(&ping.answer.body);
    return timed_out;
}

/*
 * Tells a slow statement from a shard that hangs. It pings all of them, since a statement on a
 * Distributed table waits for other shards than its own.
 */
static void ping_shards(struct link *link)
{
    for (size_t i = 0; i < link->shard_count && !link->error; i++)
        if (hangs(&link->shards[i]))
            link_fail(link, -ETIMEDOUT, "%s hangs: it has not answered a ping in %ld s",
                      link->shards[i].server, PING_TIMEOUT_S);
}

/* Runs the statements that are not NULL, and makes NULL those that need no other attempt. */
static void attempt(struct link *link, const char *statements[])
{
    for (size_t i = 0; i < link->shard_count; i++)
        if (statements[i])
            start(link, &link->shards[i], statements[i]);
    uint64_t pinged_ns = monotonic_ns();
    for (int running = 1, left; running && !link->error;) {
        if (curl_multi_perform(link->multi, &running) != CURLM_OK)
            link_fail(link, -EIO, "libcurl failed");
        for (CURLMsg *done; (done = curl_multi_info_read(link->multi, &left));) {
            struct clickhouse *shard;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &shard);
            if (clickhouse_conclude(shard, done->data.result) == 0)
                statements[shard - link->shards] = NULL;
            else if (!link->lock || !strstr(shard->why, LOCK_IS_HELD))
                link_fail(link, -EIO, "%s", shard->why);
        }
        if (running && monotonic_ns() - pinged_ns > PING_INTERVAL_NS) {
            ping_shards(link);
            pinged_ns = monotonic_ns();
        }
        if (running && !link->error)
            curl_multi_poll(link->multi, NULL, 0, POLL_MS, NULL);
    }
    for (size_t i = 0; i < link->shard_count; i++)
        curl_multi_remove_handle(link->multi, link->shards[i].curl);
}

static bool is_past(const struct link *link, uint64_t start_ns)
{
    return monotonic_ns() - start_ns > (uint64_t)link->timeout_s * NS_PER_S;
}

/* Returns the answers, one after the other. */
static struct buffer run(struct link *link, const char *statements[])
{
    for (uint64_t start_ns = monotonic_ns(); !link->error; usleep(LOCK_RETRY_US)) {
        attempt(link, statements);
        size_t waiting = 0;
        for (size_t i = 0; i < link->shard_count; i++)
            waiting += statements[i] != NULL;
        if (waiting == 0 || link->error)
            break;
        if (is_past(link, start_ns))
            link_fail(link, -ETIMEDOUT, "the query %s is still running", link->lock);
    }
    struct buffer answers = {0};
    for (size_t i = 0; i < link->shard_count; i++) {
        struct buffer *body = &link->shards[i].answer.body;
        if (!link->error)
            buffer_add(&answers, body->data, body->size);
        buffer_free(body);
    }
    return answers;
}

void link_run_each(struct link *link, const struct buffer statements[])
{
    const char *texts[MAX_SHARDS] = {0};
    for (size_t i = 0; !link->error && i < link->shard_count; i++)
        texts[i] = statements[i].size > 0 ? statements[i].data : NULL;
    struct buffer answers = run(link, texts);
    buffer_free(&answers);
}

PRINTF_LIKE(3, 0)
static struct rows run_format(struct link *link, size_t shard, const char *format,
                              va_list arguments)
{
    char *statement;
    if (vasprintf(&statement, format, arguments) < 0)
        abort();
    const char *texts[MAX_SHARDS] = {0};
    for (size_t i = 0; !link->error && i < link->shard_count; i++)
        texts[i] = shard == ALL_SHARDS || shard == i ? statement : NULL;
    struct rows rows = {.link = link, .text = run(link, texts)};
    free(statement);
    return rows;
}

void link_run(struct link *link, size_t shard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct rows rows = run_format(link, shard, format, arguments);
    va_end(arguments);
    rows_free(&rows);
}

void link_insert(struct link *link, size_t shard, const char *table, const struct buffer *rows)
{
    if (rows->size > 0)
        link_run(link, shard, "INSERT INTO hiccup_server.%s FORMAT TabSeparated\n%s", table,
                 rows->data);
}

struct rows link_select(struct link *link, size_t shard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct rows rows = run_format(link, shard, format, arguments);
    va_end(arguments);
    return rows;
}

uint64_t link_number(struct link *link, size_t shard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct rows rows = run_format(link, shard, format, arguments);
    va_end(arguments);
    uint64_t sum = 0;
    while (rows_next(&rows))
        sum += rows_number(&rows);
    rows_free(&rows);
    return sum;
}

/* ClickHouse 18.16 cannot wait for a mutation itself. */
void link_await_mutations(struct link *link, const char *database, const char *table)
{
    for (uint64_t start_ns = monotonic_ns();
         link_number(link, ALL_SHARDS,
                     "SELECT count() FROM system.mutations"
                     " WHERE database = '%s' AND table = '%s' AND NOT is_done",
                     database, table) > 0;
         usleep(MUTATION_RETRY_US))
        if (is_past(link, start_ns))
            link_fail(link, -ETIMEDOUT, "ClickHouse is still changing %s.%s", database, table);
}

void link_delete(struct link *link, const char *database, const char *table, const char *condition)
{
    link_run(link, ALL_SHARDS, "ALTER TABLE %s.%s DELETE WHERE %s", database, table, condition);
    link_await_mutations(link, database, table);
}
