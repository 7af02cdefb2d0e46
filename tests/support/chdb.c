/* A current ClickHouse: chDB's library, behind just enough HTTP. Nobody logs in. */
#include <dlfcn.h>
#include <pthread.h>

#include "server/store/clickhouse/link.h"
#include "tests/support/clickhouse.h"
#include "tests/support/responder.h"

/* The npm package has no header. */
struct chdb {
    void *connection;
    void **(*connect)(int argc, const char *const *argv);
    void *(*query)(void *connection, const char *sql, const char *format);
    const char *(*result_error)(void *result);
    const char *(*result_buffer)(void *result);
    size_t (*result_length)(void *result);
    void (*destroy_query_result)(void *result);
};

static unsigned respond(void *context, const char *authorization, const char *body,
                        struct buffer *answer)
{
    (void)authorization;
    /* The connection runs one statement at a time, but a server answers pings meanwhile. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!strcmp(body, LINK_PING))
        return 200;
    pthread_mutex_lock(&lock);
    const struct chdb *chdb = context;
    void *result = chdb->query(chdb->connection, body, "TabSeparated");
    const char *error = chdb->result_error(result);
    if (error)
        buffer_add_text(answer, error);
    else
        buffer_add(answer, chdb->result_buffer(result), chdb->result_length(result));
    chdb->destroy_query_result(result);
    pthread_mutex_unlock(&lock);
    return error ? 500 : 200;
}

static void serve(void *context)
{
    const struct db_server *server = context;
    void *library = dlopen(getenv("CHDB_LIBRARY"), RTLD_NOW);
    if (!library)
        test_fail("%s", dlerror());
    struct chdb chdb;
#define LOAD(name) (*(void **)&chdb.name = dlsym(library, "chdb_" #name))
    if (!LOAD(connect) || !LOAD(query) || !LOAD(result_error) || !LOAD(result_buffer) ||
        !LOAD(result_length) || !LOAD(destroy_query_result))
        test_fail("%s", dlerror());

    /* One shard, which it knows by the port to be itself. */
    test_write_file("chdb.xml",
                    test_printf("<clickhouse><tcp_port>%u</tcp_port><remote_servers><hiccup><shard>"
                                "<replica><host>127.0.0.1</host><port>%u</port></replica></shard>"
                                "</hiccup></remote_servers></clickhouse>",
                                server->tcp_port, server->tcp_port));
    void **connection = chdb.connect(
        3, ARGV("chdb", test_printf("--path=%s", server->folder), "--config-file=chdb.xml"));
    if (!connection)
        test_fail("chDB did not start");
    chdb.connection = *connection;
    /* The settings in a request's URL go unread. These are those that hiccup-server needs. */
    chdb.query(chdb.connection,
               "SET max_query_size = 16777216, max_ast_elements = 1000000,"
               " max_partitions_per_insert_block = 0, async_insert = 0,"
               " distributed_foreground_insert = 1",
               "TabSeparated");

    struct responder responder = {
        .respond = respond, .context = &chdb, .port = server->http_port, .is_concurrent = true};
    responder_start(&responder);
    pause();
}

void chdb_start(struct db_server *server)
{
    const char *library = getenv("CHDB_LIBRARY");
    if (!library || !*library)
        test_skip("needs chDB, from `make fleet-deps`");
    *server = db_server_prepare("chdb");
    server->pid = process_fork(serve, server);
    db_server_await(server);
}
