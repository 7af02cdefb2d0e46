#include "daemon/ingest.h"

static void catch_up(void *listeners)
{
    listeners_catch_up(listeners);
}

static void ending_done(void *context)
{
    struct ingest *ingest = context;
    requests_resume(&ingest->requests);
    if (list_empty(&ingest->connections.open))
        ingest->activity_changed(ingest->context, false);
}

static void settings_changed(void *sessions)
{
    sessions_configure(sessions);
}

int ingest_open(struct ingest *ingest, const struct config *config)
{
    machine_read(&ingest->machine);
    unwinder_open(&ingest->unwinder, ingest->loop, ingest->state_dir);
    ingest->consent = (struct consent_registry){
        .store = ingest->store, .queue = ingest->queue, .deliver = ingest->deliver};
    ingest->remote = (struct remote){
        .loop = ingest->loop,
        .state_dir = ingest->state_dir,
        .changed = settings_changed,
        .context = &ingest->sessions,
    };
    remote_open(&ingest->remote, config);
    store_writers_init(&ingest->writers, ingest->queue, ingest->deliver, &ingest->consent,
                       &ingest->remote);
    ingest->orphans = (struct orphans){
        .writers = &ingest->writers,
        .consent = &ingest->consent,
        .machine = &ingest->machine,
        .catch_up = catch_up,
        .context = &ingest->listeners,
    };
    ingest->sessions = (struct sessions){
        .loop = ingest->loop,
        .machine = &ingest->machine,
        .unwinder = &ingest->unwinder,
        .consent = &ingest->consent,
        .remote = &ingest->remote,
        .writers = &ingest->writers,
        .orphans = &ingest->orphans,
        .ending_done = ending_done,
        .ending_context = ingest,
    };
    list_init(&ingest->sessions.running);
    ingest->connections = (struct connections){
        .loop = ingest->loop,
        .sessions = &ingest->sessions,
        .system = ingest->system,
        .max_count = connections_that_fit(),
        .activity_changed = ingest->activity_changed,
        .activity_context = ingest->context,
        .answer = request_answer,
        .answer_context = &ingest->requests,
    };
    list_init(&ingest->connections.open);
    ingest->listeners = (struct listeners){.connections = &ingest->connections};
    list_init(&ingest->listeners.open);
    ingest->requests = (struct requests){
        .listeners = &ingest->listeners,
        .connections = &ingest->connections,
        .sessions = &ingest->sessions,
        .store = ingest->store,
        .queue = ingest->queue,
        .deliver = ingest->deliver,
        .state_dir = ingest->state_dir,
        .launched = ingest->launched,
    };
    list_init(&ingest->requests.pending);
    int error = orphans_load(&ingest->orphans, ingest->loop, ingest->store);
    return error ? error : consent_registry_open(&ingest->consent);
}

void ingest_configure(struct ingest *ingest, const struct config *config)
{
    remote_configure(&ingest->remote, config);
    sessions_configure(&ingest->sessions);
}

void ingest_close(struct ingest *ingest)
{
    remote_stop(&ingest->remote);
    listeners_catch_up(&ingest->listeners);
    listeners_close(&ingest->listeners);
    connections_close(&ingest->connections);
    sessions_close(&ingest->sessions);
    requests_resume(&ingest->requests);
    orphans_close(&ingest->orphans);
    remote_close(&ingest->remote);
    consent_registry_close(&ingest->consent);
    unwinder_close(&ingest->unwinder);
}
