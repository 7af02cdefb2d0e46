#include "daemon/ipc/request.h"

#include <stdlib.h>

#include "common/base/stack_access.h"
#include "daemon/ipc/launch.h"
#include "daemon/report/statistics.h"

/* A request outlives a tool that hangs up, so the limit on connections does not bound these. */
#define MAX_WAITING_PER_USER 64U

struct request {
    struct list link;
    struct connection *connection;
    struct requests *requests;
    uid_t uid;
    cJSON *json;
    const char *command;

    /* The answer is `answer` if that is set, and otherwise `text`. */
    int error;
    cJSON *answer;
    struct buffer text;

    uv_work_t work;
    bool needs_store;
    bool awaits_ends; /* for "sync" */
    struct store_job barrier;
    struct window **windows; /* for "live": a copy for each game in the answer */
};

static void finish(struct request *request)
{
    if (request->answer) {
        char *text = json_print(request->answer);
        buffer_add_text(&request->text, text);
        free(text);
    }
    connection_reply(request->connection, request->error, request->text.data, request->text.size);
    list_remove(&request->link);
    cJSON_Delete(request->json);
    cJSON_Delete(request->answer);
    buffer_free(&request->text);
    free(request->windows);
    free(request);
}

static void fail(struct request *request, int error, const char *why)
{
    request->error = error;
    buffer_add_text(&request->text, why);
    finish(request);
}

static void finish_work(uv_work_t *work, int status)
{
    (void)status;
    finish(CONTAINER_OF(work, struct request, work));
}

static bool may_see(const struct request *request, const struct session *session)
{
    return (request->uid == 0 || request->uid == session->state.uid) && !session->superseded;
}

/* Starts the answer to "status" or "live". Returns its array of games, to be filled. */
static cJSON *begin_overview(struct request *request)
{
    struct requests *requests = request->requests;
    size_t tools = 0;
    LIST_EACH (struct connection, connection, &requests->connections->open)
        tools += connection->is_tool && (request->uid == 0 || request->uid == connection->peer.uid);

    cJSON *answer = request->answer = cJSON_CreateObject();
    json_add_text(answer, "version", HICCUP_BUILD_VERSION);
    json_add_int(answer, "pid", getpid());
    json_add_bool(answer, "system", requests->connections->system);
    json_add_count(answer, "tools", tools);
    json_add_text(answer, "config", requests->sessions->remote->config->path);
    json_add_text(answer, "state_dir", requests->state_dir);
    stack_access_describe(request->uid, answer);
    json_add(answer, "destinations", deliver_status(requests->deliver));
    json_add(answer, "remote_settings", remote_status(requests->sessions->remote));
    return json_add(answer, "games", cJSON_CreateArray());
}

static void answer_status(struct request *request)
{
    cJSON *games = begin_overview(request);
    LIST_EACH (struct session, session, &request->requests->sessions->running)
        if (may_see(request, session))
            json_add(games, NULL, session_status(session));
    finish(request);
}

static void answer_launch(struct request *request)
{
    struct requests *requests = request->requests;
    const char *launch_id = json_get_text(request->json, "launch_id", "");
    if (strlen(launch_id) != PROTO_UUID_SIZE - 1) {
        fail(request, -EINVAL, "the request's \"launch_id\" is not a UUID");
        return;
    }
    launches_register(request->connection, launch_id, json_get_bool(request->json, "playing"));
    cJSON *answer = request->answer = cJSON_CreateObject();
    json_add_bool(answer, "system", requests->connections->system);
    json_add_bool(answer, "launched", requests->launched);
    stack_access_describe(request->uid, answer);
    json_add_text(answer, "config", requests->sessions->remote->config->path);
    json_add_text(answer, "state_dir", requests->state_dir);
    finish(request);
}

static void add_statistics(uv_work_t *work)
{
    struct request *request = CONTAINER_OF(work, struct request, work);
    struct window **window = request->windows;
    for (cJSON *game = json_get(request->answer, "games")->child; game; game = game->next) {
        if (window_frames(*window))
            statistics_add(*window, json_get(game, "window"));
        window_free(*window++);
    }
}

static void answer_live(struct request *request)
{
    struct requests *requests = request->requests;
    connections_serve_games(requests->connections);
    cJSON *games = begin_overview(request);
    request->windows = xcalloc(requests->connections->max_count, sizeof(struct window *));
    size_t count = 0;
    LIST_EACH (struct session, session, &requests->sessions->running) {
        if (!may_see(request, session))
            continue;
        json_add(games, NULL, session_live(session));
        request->windows[count++] = window_copy(session->windower.open);
    }
    uv_queue_work(requests->connections->loop, &request->work, add_statistics, finish_work);
}

static int pass_barrier(struct store_job *job, struct store *store)
{
    (void)job, (void)store;
    return 0;
}

static void barrier_passed(struct store_job *job, bool committed)
{
    struct request *request = CONTAINER_OF(job, struct request, barrier);
    if (!committed) {
        fail(request, -EIO, "the store cannot be written");
        return;
    }
    request->answer = cJSON_CreateObject();
    finish(request);
}

void requests_resume(struct requests *requests)
{
    LIST_EACH (struct request, request, &requests->pending) {
        if (!request->awaits_ends || requests->sessions->ending)
            continue;
        request->awaits_ends = false;
        request->barrier = (struct store_job){.run = pass_barrier, .done = barrier_passed};
        store_queue_add(requests->queue, &request->barrier);
    }
}

static void answer_sync(struct request *request)
{
    struct requests *requests = request->requests;
    listeners_catch_up(requests->listeners);
    orphans_check(requests->sessions->orphans);
    request->awaits_ends = true;
    requests_resume(requests);
}

static void ask_store(uv_work_t *work)
{
    struct request *request = CONTAINER_OF(work, struct request, work);
    request->error =
        store_answer(request->requests->store, request->uid, request->json, &request->text);
}

static struct request *first_for_store(struct requests *requests)
{
    LIST_EACH (struct request, request, &requests->pending)
        if (request->needs_store)
            return request;
    return NULL;
}

static void store_answered(uv_work_t *work, int status)
{
    struct requests *requests = CONTAINER_OF(work, struct request, work)->requests;
    finish_work(work, status);
    struct request *next = first_for_store(requests);
    if (next)
        uv_queue_work(requests->connections->loop, &next->work, ask_store, store_answered);
}

/* One at a time, so that a stalled disk blocks only one of the workers. */
static void answer_from_store(struct request *request)
{
    request->needs_store = true;
    if (first_for_store(request->requests) == request)
        uv_queue_work(request->requests->connections->loop, &request->work, ask_store,
                      store_answered);
}

static void answer_forget(struct request *request)
{
    struct sessions *sessions = request->requests->sessions;
    uid_t uid = request->uid == 0 ? ANY_UID : request->uid;
    const cJSON *app = json_get(request->json, "app");
    /* The store refuses an `app` of another type, and then nothing may be deleted here either. */
    if (!app || cJSON_IsString(app)) {
        orphans_forget(sessions->orphans, uid, cJSON_GetStringValue(app));
        store_writers_forget(sessions->writers, uid, cJSON_GetStringValue(app));
    }
    answer_from_store(request);
}

static struct session *find_session(const struct request *request, const char *session_id)
{
    LIST_EACH (struct session, session, &request->requests->sessions->running)
        if (may_see(request, session) && !strcmp(session->state.session_id, session_id))
            return session;
    return NULL;
}

static void answer_from_probe(struct request *request)
{
    const char *session_id = json_get_text(request->json, "session_id", NULL);
    struct session *session = session_id ? find_session(request, session_id) : NULL;
    const struct running_probe *running =
        session ? probes_find(&session->probes, request->command) : NULL;
    if (!session_id) {
        fail(request, -ENOSYS, "the daemon does not know that request; it may be an older version");
    } else if (!session) {
        fail(request, -ESRCH, "that game is not connected");
    } else if (!running) {
        fail(request, -ENOTSUP, "the game does not allow that");
    } else {
        cJSON *answer = cJSON_CreateObject();
        int error = running->probe->answer(running->state, request->connection, request->uid,
                                           request->json, answer);
        if (error) {
            fail(request, error, json_get_text(answer, "error", strerror(-error)));
            cJSON_Delete(answer);
            return;
        }
        request->answer = answer;
        finish(request);
    }
}

static const struct {
    const char *command;
    void (*answer)(struct request *request);
    bool waits; /* for another thread */
} commands[] = {
    {"status", answer_status, false},     {"live", answer_live, true},
    {"sync", answer_sync, true},          {"records", answer_from_store, true},
    {"summary", answer_from_store, true}, {"forget", answer_forget, true},
    {"launch", answer_launch, false},
};

static size_t requests_of(struct requests *requests, uid_t uid)
{
    size_t count = 0;
    LIST_EACH (struct request, request, &requests->pending)
        count += request->uid == uid;
    return count;
}

void request_answer(void *context, struct connection *connection, const char *text, size_t size)
{
    struct requests *requests = context;
    struct request *request = xcalloc(1, sizeof *request);
    list_append(&requests->pending, &request->link);
    request->connection = connection;
    request->requests = requests;
    request->uid = connection->peer.uid;
    request->json = json_parse(text, size);
    request->command = json_get_text(request->json, "command", NULL);
    if (!request->command) {
        fail(request, -EINVAL, "the request is not a JSON object with a command");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].command, request->command) != 0)
            continue;
        if (commands[i].waits && requests_of(requests, request->uid) > MAX_WAITING_PER_USER)
            fail(request, -EBUSY, "too many requests are waiting for the store");
        else
            commands[i].answer(request);
        return;
    }
    answer_from_probe(request);
}
