/*
 * How many events a second one server and its shards take in, from as many sessions as a million
 * daily players keep open. Connections stay open, as those of a load balancer do. The time runs
 * until the slices have every event.
 */
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "tests/fleet/bench.h"
#include "tests/support/recorded_events.h"

#define OPEN_SESSIONS 42000
#define SECONDS 60

static const char *reports[RECORDED_WINDOWS];

/* It speaks HTTP itself, since libcurl would take a good part of the cores that are measured. */
struct load {
    const char *key;
    size_t events_per_request;
    struct buffer body, request;
};

static void record_reports(void)
{
    char *lines = recorded_events("ingest");
    for (size_t count = 0; count < RECORDED_WINDOWS;) {
        const char *line = strsep(&lines, "\n");
        if (strstr(line, "\"performance_report\""))
            reports[count++] = line;
    }
}

static void replace_id(char *event, const char *member, uint64_t number)
{
    char id[PROTO_UUID_SIZE];
    uint64_t high = test_random(&number), low = test_random(&number);
    snprintf(id, sizeof id, "%016jx-%016jx-%02x", (uintmax_t)high, (uintmax_t)low, (uint8_t)high);
    memcpy(strstr(event, member) + strlen(member), id, sizeof id - 1);
}

/* A request is one player's, as from a daemon. */
static void post(struct load *load, int fd)
{
    static uint64_t requests, messages;
    uint64_t session = requests++ % OPEN_SESSIONS;
    struct buffer *body = &load->body;
    buffer_truncate(body, 0);
    for (size_t i = 0; i < load->events_per_request; i++) {
        buffer_add_text(body, i ? "," : "{\"batch\":[");
        size_t start = body->size;
        buffer_add_text(body, reports[messages % RECORDED_WINDOWS]);
        replace_id(body->data + start, "\"messageId\":\"", messages++);
        replace_id(body->data + start, "\"anonymousId\":\"", session);
        replace_id(body->data + start, "\"session_id\":\"", session);
    }
    buffer_add_text(body, "]}");
    buffer_truncate(&load->request, 0);
    buffer_printf(&load->request,
                  "POST /v1/batch HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
                  "Content-Length: %zu\r\n\r\n",
                  load->key, body->size);
    buffer_add(&load->request, body->data, body->size);
    if (file_write(fd, load->request.data, load->request.size) != 0)
        test_fail("cannot send a batch: %s", server_log());
}

/* The answer's only closing brace is its last byte. */
static void read_answer(int fd)
{
    char answer[2 * KIB] = "";
    for (size_t size = 0; !strchr(answer, '}');) {
        ssize_t more = read(fd, answer + size, sizeof answer - size - 1);
        if (more <= 0)
            test_fail("a batch got no answer: %s", server_log());
        size += (size_t)more;
    }
    if (!strstr(answer, "{\"success\":true,\"invalid\":0,\"ignored\":0}"))
        test_fail("a batch got %s: %s", answer, server_log());
}

static int connect_to(const struct server *server, int epoll_fd)
{
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)server->port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) != 0)
        test_fail("cannot connect: %s", strerror(errno));
    return fd;
}

/* Keeps `count` requests under way. Returns how many events were acknowledged. */
static size_t send_for_a_while(const struct server *server, struct load *load, size_t count)
{
    uint64_t end_ns = monotonic_ns() + SECONDS * NS_PER_S;
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < count; i++)
        post(load, connect_to(server, epoll_fd));
    size_t sent = 0;
    while (count > 0) {
        struct epoll_event ready;
        if (epoll_wait(epoll_fd, &ready, 1, PATIENCE_S * 1000) != 1)
            test_fail("the server does not answer: %s", server_log());
        read_answer(ready.data.fd);
        sent += load->events_per_request;
        if (monotonic_ns() < end_ns) {
            post(load, ready.data.fd);
        } else {
            close(ready.data.fd);
            count--;
        }
    }
    close(epoll_fd);
    return sent;
}

static size_t measure(const struct server *server, const char *key, size_t count,
                      size_t events_per_request)
{
    struct load load = {.key = key, .events_per_request = events_per_request};
    struct cost start = cost_since(server, (struct cost){0});
    size_t sent = send_for_a_while(server, &load, count);
    double sending_s = cost_since(server, start).wall_s;
    catch_up(server, "ingest");
    struct cost cost = cost_since(server, start);
    print_cost(test_printf("%zu events of %.1f KB, %zu to a request", sent,
                           (double)strlen(reports[1]) / 1000, events_per_request),
               cost,
               test_printf("%.0f a second; %.0f before their slices", (double)sent / cost.wall_s,
                           (double)sent / sending_s));
    buffer_free(&load.body);
    buffer_free(&load.request);
    return sent;
}

void bench_ingest(const struct server *server)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    record_reports();
    const char *key = server_add_key("write", "ingest");
    size_t sent = measure(server, key, 48, 64);
    sent += measure(server, key, 3500, 1);
    if (sum_of_shards("SELECT count() FROM hiccup.events_shard FINAL"
                      " WHERE context_app_name = 'ingest'") != (double)sent)
        test_fail("events are missing");
    printf("The server's peak resident memory was %ld MiB.\n",
           process_status(server->pid, "VmHWM") / KIB);
}
