#include "tests/support/clickhouse.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/buffer.h"

static unsigned free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        test_fail("no free port");
    close(fd);
    return ntohs(address.sin_port);
}

struct db_server db_server_prepare(const char *name)
{
    struct db_server server = {sandbox_path(name), NULL, free_port(), free_port(), 0};
    server.url = test_printf("http://127.0.0.1:%u", server.http_port);
    mkdir(server.folder, 0700);
    return server;
}

static size_t keep(const char *bytes, size_t one, size_t size, void *answer)
{
    buffer_add(answer, bytes, one * size);
    return size;
}

const char *sql_as(const char *user, const struct db_server *server, const char *statement,
                   bool *ok)
{
    struct buffer answer = {0};
    buffer_add_text(&answer, "");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, test_printf("%s/?wait_end_of_query=1", server->url));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, statement);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    curl_easy_setopt(curl, CURLOPT_USERNAME, user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, user ? FLEET_PASSWORD : NULL);
    long status = 0;
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    *ok = status == 200;
    if (answer.size > 0 && answer.data[answer.size - 1] == '\n')
        buffer_truncate(&answer, answer.size - 1);
    return test_keep(answer.data);
}

const char *sql(const struct db_server *server, const char *statement)
{
    bool ok;
    const char *answer = sql_as(NULL, server, statement, &ok);
    if (!ok)
        test_fail("%.300s\nfailed: %s", statement, answer);
    return answer;
}

const char *sql_file(const struct db_server *server, const char *name)
{
    const char *text = test_read_file(test_printf(FLEET_DIR "/%s", name)), *answer = NULL;
    for (const char *end; (end = strstr(text, ";\n")); text = end + 2)
        answer = sql(server, test_printf("%.*s", (int)(end - text), text));
    if (!answer)
        test_fail("%s has no statement", name);
    return answer;
}

static bool answers(const struct db_server *server)
{
    if (waitpid(server->pid, NULL, WNOHANG) != 0)
        test_fail("ClickHouse did not start:\n%s",
                  test_read_file(test_printf("%s/log", server->folder)));
    bool ok;
    sql_as(NULL, server, "SELECT 1", &ok);
    return ok;
}

void db_server_await(const struct db_server *server)
{
    WAIT_UNTIL(answers(server));
}

void db_server_stop(struct db_server *server)
{
    kill(server->pid, SIGKILL);
    process_wait(server->pid);
}

static void launch(struct db_server *shard)
{
    const char *program = getenv("CLICKHOUSE_SERVER"), *log = test_printf("%s/log", shard->folder);
    if (!program)
        test_fail("run this through make, or set CLICKHOUSE_SERVER");
    shard->pid = process_start(
        ARGV(program, test_printf("--config-file=%s/config.xml", shard->folder)), log, log);
}

void shard_start(struct db_server *shard)
{
    launch(shard);
    db_server_await(shard);
}

/* Copies a file of config/fleet into one of the shard's folders, editing it as its user would. */
static void install(const struct db_server *shard, const char *name, const char *folder,
                    const char *edit)
{
    mkdir(test_printf("%s/%s", shard->folder, folder), 0700);
    test_write_file(test_printf("%s/%s/hiccup.xml", shard->folder, folder),
                    RUN_OK("sed", "-E", edit, test_printf(FLEET_DIR "/%s", name)));
}

static void configure(const struct db_server *shard, const struct db_server shards[SHARDS])
{
    test_write_file(
        test_printf("%s/config.xml", shard->folder),
        test_printf("<yandex><logger><level>warning</level><console>1</console></logger>"
                    "<listen_host>127.0.0.1</listen_host><http_port>%u</http_port>"
                    "<tcp_port>%u</tcp_port><path>%s/data/</path>"
                    "<users_config>%s/users.xml</users_config>"
                    "<mark_cache_size>268435456</mark_cache_size>"
                    /* Merged parts would otherwise stay on the disk for 8 minutes. */
                    "<merge_tree><old_parts_lifetime>10</old_parts_lifetime></merge_tree></yandex>",
                    shard->http_port, shard->tcp_port, shard->folder, shard->folder));
    test_write_file(test_printf("%s/users.xml", shard->folder),
                    "<yandex><profiles><default><background_pool_size>4</background_pool_size>"
                    "<background_schedule_pool_size>2</background_schedule_pool_size></default></"
                    "profiles><quotas><default/></quotas><users>"
                    "<default><password/><networks><ip>127.0.0.1</ip></networks><profile>default"
                    "</profile><quota>default</quota></default></users></yandex>");
    install(
        shard, "cluster.xml", "config.d",
        test_printf("s|(.*)9000(.*)|\\1%u\\2\\1%u\\2|", shards[0].tcp_port, shards[1].tcp_port));
    test_write_file("password", FLEET_PASSWORD);
    install(shard, "users.xml", "users.d",
            test_printf("s/0{64}/%.64s/", RUN_OK("sha256sum", "password")));
}

void shards_start_empty(struct db_server shards[SHARDS])
{
    for (int i = 0; i < SHARDS; i++)
        shards[i] = db_server_prepare(test_printf("shard%d", i));
    for (int i = 0; i < SHARDS; i++) {
        configure(&shards[i], shards);
        launch(&shards[i]);
    }
    for (int i = 0; i < SHARDS; i++)
        db_server_await(&shards[i]);
}

void shards_start(struct db_server shards[SHARDS])
{
    shards_start_empty(shards);
    for (int i = 0; i < SHARDS; i++)
        sql_file(&shards[i], "schema.sql");
}

void shards_stop(struct db_server shards[SHARDS])
{
    for (int i = 0; i < SHARDS; i++)
        db_server_stop(&shards[i]);
}

void log_in_as(const char *user)
{
    setenv("CLICKHOUSE_USER", user, 1);
    setenv("CLICKHOUSE_PASSWORD", FLEET_PASSWORD, 1);
}
