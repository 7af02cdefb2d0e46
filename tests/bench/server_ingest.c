/*
 * How fast hiccup-server takes in real-sized events, beside a baseline that only parses the same
 * batches with cJSON, inserts each event under its messageId, and syncs once a batch.
 */
#include <curl/curl.h>

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/sqlite/db.h"
#include "tests/support/recorded_events.h"
#include "tests/support/sample.h"
#include "tests/support/server_events.h"
#include "tests/support/table.h"

#define ROUNDS 5
#define MAX_BATCHES 400
#define SESSIONS 200
#define MAX_CLIENTS 4

static char *bodies[MAX_BATCHES];

static cJSON *record_events(void)
{
    cJSON *events = cJSON_CreateArray();
    char *lines = recorded_events("game");
    for (char *line; (line = strsep(&lines, "\n")) && *line;)
        json_add(events, NULL, json_parse_verbatim(line, strlen(line)));
    return events;
}

/* Each batch is one player's, as from a daemon. Returns the mean bytes of an event. */
static double make_bodies(cJSON *events, size_t batches, size_t batch_events)
{
    size_t bytes = 0;
    cJSON *event = events->child;
    for (size_t batch = 0; batch < batches; batch++) {
        struct buffer body = {0};
        char id[PROTO_UUID_SIZE], player[PROTO_UUID_SIZE];
        snprintf(player, sizeof player, "%036zu", batch % SESSIONS);
        for (size_t i = 0; i < batch_events;
             i++, event = event->next ? event->next : events->child) {
            uuid_random(id);
            json_add_text(event, "messageId", id);
            json_add_text(event, "anonymousId", player);
            json_add_text(json_get(event, "properties"), "session_id", player);
            char *text = json_print(event);
            buffer_printf(&body, "%s%s", i ? "," : "{\"batch\":[", text);
            free(text);
        }
        buffer_add_text(&body, "]}");
        bytes += body.size;
        free(bodies[batch]);
        bodies[batch] = body.data;
    }
    return (double)bytes / (double)(batches * batch_events);
}

static double time_baseline_s(size_t batches)
{
    test_write_file("baseline.db", "");
    struct db db = {0};
    db_open(&db, sandbox_path("baseline.db"), "mode=rw");
    db_script(&db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                   "CREATE TABLE events (id TEXT PRIMARY KEY, json TEXT)");
    uint64_t start_ns = monotonic_ns();
    for (size_t batch = 0; batch < batches; batch++) {
        cJSON *json = json_parse(bodies[batch], strlen(bodies[batch])), *event;
        db_change(&db, "BEGIN");
        cJSON_ArrayForEach (event, json_get(json, "batch")) {
            char *text = json_print(event);
            db_change(&db, "INSERT OR IGNORE INTO events VALUES (?1, ?2)",
                      DB_TEXT(json_get_text(event, "messageId", "")), DB_TEXT(text));
            free(text);
        }
        db_commit(&db);
        cJSON_Delete(json);
    }
    double seconds = (double)(monotonic_ns() - start_ns) / 1e9;
    if (db.error)
        test_fail("the baseline failed: %s", db.cause);
    db_close(&db, true);
    return seconds;
}

/* Each client waits for each answer. */
struct load {
    size_t batches;
    size_t batch_events;
    size_t clients;
    bool keeps_connection; /* as hiccupd does while a game plays */
};

struct client {
    const struct server *server;
    const struct load *load;
    size_t index;
};

static size_t discard(const char *bytes, size_t one, size_t size, void *context)
{
    (void)bytes, (void)context;
    return one * size;
}

static void post_over_one_connection(const struct client *client)
{
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, test_printf("%s/v1/batch", client->server->url));
    curl_easy_setopt(curl, CURLOPT_USERNAME, client->server->write_key);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    for (size_t i = client->index; i < client->load->batches; i += client->load->clients) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, bodies[i]);
        curl_easy_perform(curl);
    }
    curl_easy_cleanup(curl);
}

static void post_bodies(void *context)
{
    const struct client *client = context;
    if (client->load->keeps_connection) {
        post_over_one_connection(client);
        return;
    }
    for (size_t i = client->index; i < client->load->batches; i += client->load->clients)
        SERVER_CALL(client->server, .path = "/v1/batch", .key = client->server->write_key,
                    .body = bodies[i]);
}

static double time_server_s(const struct load *load, struct sample *peak_mib)
{
    struct server server =
        server_start("game", "[limits]\nbytes_per_second = 16G\nrequests_per_second = 1000k");
    uint64_t start_ns = monotonic_ns();
    pid_t others[MAX_CLIENTS] = {0};
    for (size_t i = 1; i < load->clients; i++)
        others[i] = process_fork(post_bodies, &(struct client){&server, load, i});
    post_bodies(&(struct client){&server, load, 0});
    for (size_t i = 1; i < load->clients; i++)
        process_wait(others[i]);
    double seconds = (double)(monotonic_ns() - start_ns) / 1e9;
    sample_add(peak_mib, (double)process_status(server.pid, "VmHWM") / KIB);
    if (server_event_count() != (int64_t)(load->batches * load->batch_events))
        test_fail("events are missing: %s", server_log());
    server_stop(&server);
    RUN_OK("rm", "-r", SERVER_DATA);
    return seconds;
}

static void measure(cJSON *events, struct load load)
{
    struct sample ours = {0}, baseline = {0}, peak_mib = {0};
    size_t count = load.batches * load.batch_events;
    double bytes = make_bodies(events, load.batches, load.batch_events);
    for (int round = 0; round < ROUNDS; round++) {
        sample_add(&baseline, (double)count / time_baseline_s(load.batches));
        sample_add(&ours, (double)count / time_server_s(&load, &peak_mib));
    }
    double ratio = sample_median(&ours) / sample_median(&baseline);
    table_add(
        test_printf("Events of %.1f KB a second, %zu to a request, %zu client%s%s", bytes / 1000,
                    load.batch_events, load.clients, load.clients > 1 ? "s" : "",
                    load.keeps_connection ? ", one connection" : ""),
        test_printf("%s, or %.2f of it", sample_text(&ours, 0), ratio), "half the baseline",
        ratio >= 0.5, table_beside(NULL, "parse, insert and sync", sample_text(&baseline, 0)));
    table_add("Its peak resident MiB", sample_text(&peak_mib, 1), "at most 64",
              sample_median(&peak_mib) <= 64);
}

int main(void)
{
    sandbox_enter();
    cJSON *events = record_events();
    table_section("The server, receiving");
    measure(events, (struct load){60, 80, 1, false});
    measure(events, (struct load){MAX_BATCHES, 1, 1, false});
    measure(events, (struct load){MAX_BATCHES, 1, 1, true});
    measure(events, (struct load){MAX_BATCHES, 1, MAX_CLIENTS, false});
    cJSON_Delete(events);
    return 0;
}
