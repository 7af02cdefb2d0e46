/*
 * How many events a second one server and its shards take in, from as many sessions as a million
 * daily players keep open. Connections stay open, as those of a load balancer do. The time runs
 * until the slices have every event.
 */
#include <curl/curl.h>
#include <hiccup.h>

#include "common/base/buffer.h"
#include "tests/fleet/bench.h"

#define OPEN_SESSIONS 42000
#define WINDOWS 40
#define SECONDS 20

static const char *reports[WINDOWS];

/* What the daemon makes of 15 s windows at 60 fps, with a hiccup in every fourth. */
static void record_reports(void)
{
    struct rig rig = rig_start("session_events = false");
    uint64_t seed = 1;
    hiccup_init("ingest", "1.0");
    hiccup_set_string("scene", "town");
    for (int window = 0; window < WINDOWS; window++) {
        for (uint64_t played_ns = 0, ns; played_ns < 15 * NS_PER_S; played_ns += ns) {
            bool is_hiccup = played_ns == 0 && window % 4 == 0;
            ns = is_hiccup ? MS(90) : MS(15) + test_random_below(&seed, MS(3.3));
            hiccup_frame_gpu(hiccup_frame_submit(ns / 2, ns), ns / 3);
        }
        hiccup_flush(-1);
    }
    hiccup_shutdown();
    receiver_wait(rig.receiver, "performance_report", WINDOWS);
    char *lines = (char *)RUN_OK(HICCUP, "events", "--json", "--event", "performance_report");
    for (int i = 0; i < WINDOWS; i++)
        reports[i] = strsep(&lines, "\n");
    rig_stop(&rig);
}

static void replace_id(char *event, const char *member, uint64_t number)
{
    char id[PROTO_UUID_SIZE];
    uint64_t high = test_random(&number), low = test_random(&number);
    snprintf(id, sizeof id, "%016jx-%016jx-%02x", (uintmax_t)high, (uintmax_t)low, (uint8_t)high);
    memcpy(strstr(event, member) + strlen(member), id, sizeof id - 1);
}

struct client {
    CURL *curl;
    struct buffer body;
};

/* A request is one player's, as from a daemon. */
static void post(CURLM *multi, struct client *client, size_t events)
{
    static uint64_t requests, messages;
    uint64_t session = requests++ % OPEN_SESSIONS;
    buffer_truncate(&client->body, 0);
    for (size_t i = 0; i < events; i++) {
        buffer_add_text(&client->body, i ? "," : "{\"batch\":[");
        size_t start = client->body.size;
        buffer_add_text(&client->body, reports[messages % WINDOWS]);
        replace_id(client->body.data + start, "\"messageId\":\"", messages++);
        replace_id(client->body.data + start, "\"anonymousId\":\"", session);
        replace_id(client->body.data + start, "\"session_id\":\"", session);
    }
    buffer_add_text(&client->body, "]}");
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, client->body.data);
    curl_multi_add_handle(multi, client->curl);
}

static size_t discard(const char *bytes, size_t one, size_t size, void *context)
{
    (void)bytes, (void)context;
    return one * size;
}

/* Returns how many events were acknowledged. */
static size_t send_for_a_while(CURLM *multi, size_t events_per_request)
{
    size_t sent = 0;
    uint64_t end_ns = monotonic_ns() + SECONDS * NS_PER_S;
    for (int running = 1, left; running;) {
        curl_multi_poll(multi, NULL, 0, 100, NULL);
        curl_multi_perform(multi, &running);
        for (CURLMsg *done; (done = curl_multi_info_read(multi, &left));) {
            struct client *client;
            long status = 0;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &client);
            curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
            if (status != 200)
                test_fail("a batch got %ld: %s", status, server_log());
            sent += events_per_request;
            curl_multi_remove_handle(multi, client->curl);
            if (monotonic_ns() < end_ns) {
                post(multi, client, events_per_request);
                running++;
            }
        }
    }
    return sent;
}

/* With `count` requests under way at all times. */
static size_t measure(const struct server *server, const char *key, size_t count,
                      size_t events_per_request)
{
    struct client *clients = xcalloc(count, sizeof *clients);
    CURLM *multi = curl_multi_init();
    struct cost start = cost_since(server, (struct cost){0});
    for (struct client *client = clients; client < clients + count; client++) {
        client->curl = curl_easy_init();
        curl_easy_setopt(client->curl, CURLOPT_URL, test_printf("%s/v1/batch", server->url));
        curl_easy_setopt(client->curl, CURLOPT_USERNAME, key);
        curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, discard);
        curl_easy_setopt(client->curl, CURLOPT_PRIVATE, client);
        post(multi, client, events_per_request);
    }
    size_t sent = send_for_a_while(multi, events_per_request);
    double sending_s = cost_since(server, start).wall_s;
    catch_up(server);
    struct cost cost = cost_since(server, start);
    print_cost(test_printf("%zu events of %.1f KB, %zu to a request", sent,
                           (double)strlen(reports[1]) / 1000, events_per_request),
               cost,
               test_printf("%.0f a second; %.0f before their slices", (double)sent / cost.wall_s,
                           (double)sent / sending_s));
    for (size_t i = 0; i < count; i++) {
        curl_easy_cleanup(clients[i].curl);
        buffer_free(&clients[i].body);
    }
    curl_multi_cleanup(multi);
    free(clients);
    return sent;
}

void bench_ingest(const struct server *server)
{
    record_reports();
    const char *key = server_add_key("write", "ingest");
    size_t sent = measure(server, key, 48, 64);
    sent += measure(server, key, 900, 1);
    if (sum_of_shards("SELECT count() FROM hiccup.events_shard FINAL"
                      " WHERE context_app_name = 'ingest'") != (double)sent)
        test_fail("events are missing");
    printf("The server's peak resident memory was %ld MiB.\n",
           process_status(server->pid, "VmHWM") / KIB);
}
