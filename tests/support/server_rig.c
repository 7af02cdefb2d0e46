#include "tests/support/server_rig.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/base/buffer.h"

#define LOG "hiccup-server.log"
#define CONFIG "hiccup-server.conf"
#define BATCH_BYTES ((size_t)400 * KIB)

const char *server_log(void)
{
    return test_read_file(sandbox_path(LOG));
}

const char *server_add_key(const char *role, const char *app)
{
    const char *line = RUN_OK(HICCUP_SERVER, "key", "add", "--data", sandbox_path(SERVER_DATA),
                              "--role", role, app ? "--app" : NULL, app);
    return test_printf("%.*s", (int)strcspn(line, "\n"), line);
}

/* The URL that the log names after that offset, once its line is whole. */
static const char *logged_url(const struct server *server, size_t offset)
{
    static const char mark[] = "listening on ";
    if (waitpid(server->pid, NULL, WNOHANG) != 0)
        test_fail("hiccup-server did not start: %s", server_log());
    const char *line = strstr(server_log() + offset, mark), *end = line ? strchr(line, '\n') : NULL;
    return end ? test_printf("%.*s", (int)(end - line - (int)strlen(mark)), line + strlen(mark))
               : NULL;
}

void server_restart(struct server *server)
{
    size_t offset = strlen(server_log());
    server->pid = process_start(ARGV(HICCUP_SERVER, "--data", sandbox_path(SERVER_DATA), "--listen",
                                     test_printf("127.0.0.1:%u", server->port),
                                     server->has_config ? "--config" : NULL, sandbox_path(CONFIG)),
                                sandbox_path(LOG), sandbox_path(LOG));
    WAIT_UNTIL((server->url = logged_url(server, offset)));
    server->port = (unsigned)strtoul(strrchr(server->url, ':') + 1, NULL, 10);
}

struct server server_start(const char *app, const char *config)
{
    struct server server = {.has_config = config};
    server.write_key = server_add_key("write", app);
    server.symbols_key = server_add_key("symbols", app);
    server.read_key = server_add_key("read", app);
    server.admin_key = server_add_key("admin", NULL);
    if (config)
        test_write_file(sandbox_path(CONFIG), config);
    server_restart(&server);
    return server;
}

void server_stop(struct server *server)
{
    kill(server->pid, SIGTERM);
    int status = process_wait(server->pid);
    server->pid = 0;
    if (status)
        test_fail("hiccup-server ended with status %d: %s", status, server_log());
}

void server_kill(struct server *server)
{
    kill(server->pid, SIGKILL);
    process_wait(server->pid);
    server->pid = 0;
}

void server_fail_writes(const struct server *server, bool on)
{
    if (server_shards()) {
        sql(server_shards(), on ? "RENAME TABLE hiccup.events TO hiccup.away"
                                : "RENAME TABLE hiccup.away TO hiccup.events");
        return;
    }
    struct rlimit limit;
    prlimit(server->pid, RLIMIT_FSIZE, NULL, &limit);
    limit.rlim_cur = on ? 4096 : limit.rlim_max;
    prlimit(server->pid, RLIMIT_FSIZE, &limit, NULL);
}

const char *server_daemon_config(const struct server *server)
{
    return test_printf(
        "[segment]\nendpoint = %s/v1/batch\nwrite_key = %s\nflush_interval = 100ms\n", server->url,
        server->write_key);
}

static size_t collect(char *bytes, size_t size, size_t count, void *buffer)
{
    buffer_add(buffer, bytes, size * count);
    return size * count;
}

struct server_reply server_call(const struct server *server, struct server_call call)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    char *url = xprintf("%s%s", server->url, call.path);
    char *authorization = xprintf("Authorization: Bearer %s", call.key ? call.key : "");
    if (call.key)
        headers = curl_slist_append(headers, authorization);
    for (size_t i = 0; i < COUNT_OF(call.headers) && call.headers[i]; i++)
        headers = curl_slist_append(headers, call.headers[i]);

    struct buffer head = {0}, body = {0};
    buffer_add_text(&head, "");
    buffer_add_text(&body, "");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &head);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    if (call.body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE,
                         (long)(call.body_size ? call.body_size : strlen(call.body)));
    }
    struct server_reply reply = {0};
    curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    free(authorization);
    free(url);
    reply.headers = test_keep(head.data);
    reply.body = test_keep(body.data);
    return reply;
}

json_t *server_get(const struct server *server, const char *path)
{
    struct server_reply reply = SERVER_CALL(server, .path = path, .key = server->admin_key);
    json_t *json = json_loads(reply.body, 0, NULL);
    if (reply.status != 200 || !json)
        test_fail("GET %s gave %ld: %s", path, reply.status, reply.body);
    return json;
}

void server_send(const struct server *server, const json_t *events)
{
    for (size_t next = 0; next < json_array_size(events);) {
        struct buffer body = {0};
        while (next < json_array_size(events) && body.size < BATCH_BYTES) {
            char *text =
                json_dumps(json_array_get(events, next++), JSON_COMPACT | JSON_REAL_PRECISION(15));
            buffer_printf(&body, "%s%s", body.size ? "," : "{\"batch\":[", text);
            free(text);
        }
        buffer_add_text(&body, "]}");
        struct server_reply reply =
            SERVER_CALL(server, .path = "/v1/batch", .key = server->write_key, .body = body.data);
        buffer_free(&body);
        if (reply.status != 200)
            test_fail("a batch got %ld: %s", reply.status, reply.body);
    }
}

void server_upload_symbols(const struct server *server, const char *path)
{
    RUN_OK("env", test_printf("HICCUP_TOKEN=%s", server->symbols_key), HICCUP, "symbols", "upload",
           "--server", server->url, path);
}

double server_last_check_s(const struct server *server, const char *app)
{
    const char *name = test_printf("\nhiccup_alert_check_timestamp_seconds{app=\"%s\"} ", app);
    const char *line =
        strstr(SERVER_CALL(server, .path = "/metrics", .key = server->admin_key).body, name);
    return line ? strtod(line + strlen(name), NULL) : 0;
}

int server_connect(const struct server *server)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server->port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        test_fail("cannot connect to hiccup-server: %s", strerror(errno));
    return fd;
}

const char *url_escaped(const char *text)
{
    return *text ? test_printf("%%%02x%s", (unsigned char)*text, url_escaped(text + 1)) : "";
}

int64_t server_sql_number(const char *sql)
{
    server_needs_sqlite();
    sqlite3 *db;
    sqlite3_stmt *row = NULL;
    sqlite3_open_v2(sandbox_path(SERVER_DATA "/server.db"), &db, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_busy_timeout(db, PATIENCE_S * 1000);
    if (sqlite3_prepare_v2(db, sql, -1, &row, NULL) != SQLITE_OK)
        test_fail("%s: %s", sql, sqlite3_errmsg(db));
    int result = sqlite3_step(row);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        test_fail("%s: %s", sql, sqlite3_errmsg(db));
    int64_t number = result == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    sqlite3_close(db);
    return number;
}
