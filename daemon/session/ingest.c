#include "daemon/session/ingest.h"

#include <sys/resource.h>

#include "daemon/ipc/connection.h"
#include "daemon/ipc/listener.h"
#include "daemon/session/orphan.h"
#include "daemon/session/session.h"

#define MAX_CONNECTIONS 1024U
#define DESCRIPTORS_PER_CONNECTION 3U /* the socket, the process and its frame thread */
#define OTHER_DESCRIPTORS 128U

/* Running out of descriptors would leave the store and the senders without any. */
static size_t connections_that_fit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = min_u64(limit.rlim_max, 8 * MAX_CONNECTIONS);
    setrlimit(RLIMIT_NOFILE, &limit);
    uint64_t spare = limit.rlim_cur - min_u64(OTHER_DESCRIPTORS, limit.rlim_cur / 2);
    return (size_t)min_u64(spare / DESCRIPTORS_PER_CONNECTION, MAX_CONNECTIONS);
}

int ingest_open(struct ingest *ingest)
{
    machine_read(&ingest->machine);
    ingest->max_connections = connections_that_fit();
    list_init(&ingest->listeners);
    list_init(&ingest->connections);
    list_init(&ingest->requests);
    list_init(&ingest->sessions);
    list_init(&ingest->outlets);
    int error = orphans_load(ingest);
    return error ? error : denials_load(&ingest->denials, ingest->store);
}

void ingest_configure(struct ingest *ingest, const struct config *config)
{
    ingest->config = config;
    LIST_EACH (struct session, session, &ingest->sessions)
        session_configure(session);
}

void ingest_catch_up(struct ingest *ingest)
{
    listeners_accept(ingest);
    connections_serve_games(ingest);
}

void ingest_close(struct ingest *ingest)
{
    ingest_catch_up(ingest);
    listeners_close(ingest);
    connections_close(ingest);
    orphans_close(ingest);
    denials_free(&ingest->denials);
    ingest->closed = true;
}
