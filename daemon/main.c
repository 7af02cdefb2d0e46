/* hiccupd: owns the parts, and starts, reloads and stops them. */
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/files.h"
#include "daemon/ingest.h"
#include "daemon/ipc/launch.h"
#include "daemon/log/log.h"
#include "daemon/options.h"
#include "daemon/sampler/sampler.h"
#include "daemon/service.h"
#include "proto/address.h"

/* With --exit-when-idle: how long to wait for a first connection, and to send at the end. */
#define FIRST_CONNECTION_MS 10000U
#define LINGER_MS 1800U

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    struct options options;
    struct config *config;
    char *state_dir;
    uv_loop_t loop;
    struct service service;
    struct ingest ingest;
    uv_signal_t signals[COUNT_OF(handled_signals)];
    uv_timer_t idle_timer;
    uv_check_t launch_check;
    bool stopping;
    unsigned linger_ms;

    /* The file is read off the loop, since that may wait for the disk. */
    uv_work_t reload;
    unsigned reloads_wanted;
    struct config *reloaded;
};

static struct config *load_config(const char *path)
{
    struct buffer errors = {0};
    struct config *config = config_load(path, &errors);
    char *rest = errors.data;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            log_error("%s", line);
    buffer_free(&errors);
    return config;
}

static void apply_config(struct daemon *daemon)
{
    store_set_limit(daemon->ingest.store, daemon->config->max_store_bytes);
    ingest_configure(&daemon->ingest, daemon->config);
    deliver_configure(daemon->ingest.deliver, daemon->config);
}

static void read_config_again(uv_work_t *work)
{
    struct daemon *daemon = CONTAINER_OF(work, struct daemon, reload);
    daemon->reloaded = load_config(daemon->options.config);
}

static void finish_reload(uv_work_t *work, int status)
{
    (void)status;
    struct daemon *daemon = CONTAINER_OF(work, struct daemon, reload);
    struct config *old = daemon->config, *new = daemon->reloaded;
    if (daemon->stopping) {
        config_free(new);
        return;
    }
    if (new) {
        if (strcmp(old->socket, new->socket) != 0 || strcmp(old->state_dir, new->state_dir) != 0)
            log_warning("a new socket or state_dir takes effect with the next start");
        daemon->config = new;
        apply_config(daemon);
        config_free(old);
        log_info("reloaded the config");
    } else {
        log_error("keeping the old settings");
    }

    /* The file may have changed again after it was read. */
    daemon->reloads_wanted = daemon->reloads_wanted > 1;
    if (daemon->reloads_wanted)
        uv_queue_work(&daemon->loop, work, read_config_again, finish_reload);
    else
        service_notify("READY=1");
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (number != SIGHUP) {
        daemon->linger_ms = 0;
        uv_stop(&daemon->loop);
    } else if (daemon->reloads_wanted++ == 0) {
        service_notify("RELOADING=1");
        uv_queue_work(&daemon->loop, &daemon->reload, read_config_again, finish_reload);
    }
}

static void on_idle(uv_timer_t *timer)
{
    struct daemon *daemon = CONTAINER_OF(timer, struct daemon, idle_timer);
    listeners_accept(&daemon->ingest.listeners);
    if (!list_empty(&daemon->ingest.connections.open) || daemon->ingest.sessions.ending)
        return;
    listeners_close(&daemon->ingest.listeners);
    daemon->linger_ms = LINGER_MS;
    uv_stop(&daemon->loop);
}

/* Steam shows a game as running until every process of its launch has exited, and we are one. */
static void hand_over_if_launch_ended(uv_check_t *check)
{
    struct daemon *daemon = CONTAINER_OF(check, struct daemon, launch_check);
    const struct connection *successor =
        launches_find_successor(&daemon->ingest.connections, daemon->options.launch_id);
    if (!successor)
        return;
    log_info("our launch is over; pid %d starts the next daemon", successor->peer.pid);
    listeners_hand_over(&daemon->ingest.listeners, successor);
    uv_check_stop(check);
    uv_stop(&daemon->loop);
}

static void on_activity_changed(void *context, bool active)
{
    struct daemon *daemon = context;
    service_set_active(&daemon->service, active);
    if (active)
        uv_timer_stop(&daemon->idle_timer);
    else if (daemon->options.exit_when_idle && !daemon->stopping)
        uv_timer_start(&daemon->idle_timer, on_idle, 0, 0);
}

static const char *first_given(const char *a, const char *b)
{
    return a && *a ? a : b && *b ? b : NULL;
}

static char *choose_state_dir(const struct daemon *daemon)
{
    const char *chosen = first_given(daemon->options.state_dir, daemon->config->state_dir);
    if (!chosen && daemon->options.system)
        chosen = first_given(getenv("STATE_DIRECTORY"), SYSTEM_STATE_DIR);
    /* Tools and a successor get this path from us, and have other working directories. */
    char *current = chosen && *chosen != '/' ? getcwd(NULL, 0) : NULL;
    char *folder = current  ? xprintf("%s/%s", current, chosen)
                   : chosen ? xstrdup(chosen)
                            : user_state_dir();
    free(current);
    return folder;
}

static int listen_everywhere(struct daemon *daemon)
{
    struct listeners *listeners = &daemon->ingest.listeners;
    int error = 0;
    for (size_t i = 0; i < daemon->options.listen_fd_count && !error; i++)
        error = listener_adopt(listeners, daemon->options.listen_fds[i]);
    for (int i = 0; i < daemon->service.socket_count && !error; i++)
        error = listener_adopt(listeners, daemon->service.first_socket + i);
    if (error)
        return error;

    const char *name = first_given(first_given(daemon->options.socket, daemon->config->socket),
                                   getenv("HICCUP_SOCKET"));
    if (!name && !daemon->options.system)
        return listeners_bind_for_user(listeners);
    if (!list_empty(&listeners->open))
        return 0;
    return listener_bind(listeners, name ? name : PROTO_SYSTEM_SOCKET);
}

static int serve(struct daemon *daemon)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, handled_signals[i]);
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    }
    int error = ingest_open(&daemon->ingest, daemon->config);
    if (!error)
        error = listen_everywhere(daemon);
    if (error)
        return error;

    apply_config(daemon);
    if (daemon->options.exit_when_idle)
        uv_timer_start(&daemon->idle_timer, on_idle, FIRST_CONNECTION_MS, 0);
    if (daemon->options.launch_id)
        uv_check_start(&daemon->launch_check, hand_over_if_launch_ended);
    log_info("version " HICCUP_BUILD_VERSION ", config %s, store in %s",
             first_given(daemon->config->path, "(none)"), daemon->state_dir);
    service_notify("READY=1");
    service_set_active(&daemon->service, false);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    return 0;
}

static void stop(struct daemon *daemon)
{
    daemon->stopping = true;
    uv_close((uv_handle_t *)&daemon->launch_check, NULL);
    service_notify("STOPPING=1");
    service_close(&daemon->service);
    ingest_close(&daemon->ingest);
    store_queue_close(daemon->ingest.queue);
    deliver_close(daemon->ingest.deliver, daemon->linger_ms);

    /* Closing the handles brings back the default actions, and a second signal must not kill us. */
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        sigaddset(&signals, handled_signals[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->idle_timer, NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    if (uv_loop_close(&daemon->loop) != 0)
        abort();
}

static int run(struct daemon *daemon)
{
    struct store *store = NULL;
    struct buffer why = {0};
    daemon->state_dir = choose_state_dir(daemon);
    if (!daemon->state_dir) {
        log_error("this user has no home: set state_dir in the config, or XDG_STATE_HOME");
        return -ENOENT;
    }
    int error = store_open(&store, daemon->state_dir, STORE_OWNER, &why);
    if (error)
        log_error("%s", buffer_text(&why));
    else if ((error = uv_loop_init(&daemon->loop)) != 0)
        log_error("cannot start the loop: %s", uv_strerror(error));
    buffer_free(&why);

    if (!error) {
        service_open(&daemon->service, &daemon->loop);
        uv_timer_init(&daemon->loop, &daemon->idle_timer);
        uv_check_init(&daemon->loop, &daemon->launch_check);
        daemon->ingest = (struct ingest){
            .loop = &daemon->loop,
            .store = store,
            .queue = store_queue_open(&daemon->loop, store),
            .deliver = deliver_open(store),
            .state_dir = daemon->state_dir,
            .system = daemon->options.system,
            .launched = daemon->options.launch_id,
            .activity_changed = on_activity_changed,
            .context = daemon,
        };
        error = serve(daemon);
        stop(daemon);
    }
    store_close(store);
    free(daemon->state_dir);
    return error;
}

static int print_config(const struct config *config)
{
    config_print(config, stdout);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    log_error("cannot print the settings: %s", strerror(errno));
    return -EIO;
}

static void prepare_process(void)
{
    umask(077);
    /* A closed connection and a file at its size limit are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* The store, a reload and the battery can each block a worker. One is left for `hiccup top`. */
    setenv("UV_THREADPOOL_SIZE", "4", true);
#ifdef M_ARENA_MAX
    /* The threads seldom run at once, and an arena for each would only hold memory. */
    mallopt(M_ARENA_MAX, 1);
    /* A threshold that cannot rise gives a large batch's memory back to the system. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
}

int main(int argc, char **argv)
{
    if (argc && !strcmp(argv[0], SAMPLER_NAME))
        return sampler_main(argc, argv);

    struct daemon daemon = {.options = options_parse(argc, argv)};
    prepare_process();
    daemon.config = load_config(daemon.options.config);
    if (!daemon.config)
        return EXIT_FAILURE;

    int error = daemon.options.check_config ? print_config(daemon.config) : run(&daemon);
    config_free(daemon.config);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
