/* Starting and ending a session. */
#include <hiccup.h>
#include <sys/mman.h>

#include "client/core/client.h"
#include "proto/layer.h"
#include "proto/text.h"
#include "proto/uuid.h"

/* Linux 5.14. Older kernels refuse it, and fault the pages in one by one. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* A placeholder until the first hiccup_init(), so that no call needs to test for NULL. */
static struct client no_client;
struct client *_Atomic hiccup_client = &no_client;

static void reset_in_child(void)
{
    memset(proto_peek(&hiccup_client), 0, sizeof(struct client));
}

static void map_client(void)
{
    struct client *client =
        mmap(NULL, sizeof *client, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (client == MAP_FAILED)
        return;
    proto_publish(&hiccup_client, client);
    /* MADV_WIPEONFORK covers a raw clone() too. The handler is for emulators that ignore it. */
    madvise(client, sizeof *client, MADV_WIPEONFORK);
    pthread_atfork(NULL, NULL, reset_in_child);
}

struct client *client_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_client);
    struct client *client = proto_observe(&hiccup_client);
    return client == &no_client ? NULL : client;
}

uint32_t client_next_serial(void)
{
    static proto_u32 last;
    uint32_t value = ++last;
    return value ? value : ++last;
}

struct client *client_lock(void)
{
    struct client *client = proto_observe(&hiccup_client);
    if (!proto_observe(&client->serial))
        return NULL;
    pthread_mutex_lock(&client->lock);
    if (proto_peek(&client->serial))
        return client;
    client_unlock(client);
    return NULL;
}

void client_unlock(struct client *client)
{
    pthread_mutex_unlock(&client->lock);
}

static bool env_flag(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0 && strcmp(value, "false") != 0;
}

static int start(struct client *client, struct proto_identity *identity)
{
    if (proto_peek(&client->serial))
        return -EALREADY;
    int error = proto_uuid_generate(identity->session_id);
    if (error)
        return error;
    struct proto_session *shm = descriptor_map_new(&client->shm_file, client->shm, sizeof *shm);
    if (!shm)
        return -errno;

    /* One system call now, instead of a page fault in every 64th frame. */
    madvise(shm, offsetof(struct proto_session, keys), MADV_POPULATE_WRITE);
    shm->identity = *identity;
    proto_publish(&shm->game.sample_rate, proto_from_double(1));
    proto_publish(&shm->game.resume_ns, clock_ns(CLOCK_MONOTONIC));
    if (!client->shm)
        client->shm = shm;
    client->link = (struct link){.debug = env_flag("HICCUP_DEBUG")};
    proto_publish(&shm->game.pause_reasons, client->dt_running ? PROTO_PAUSE_DT : 0);
    link_start(client);
    proto_publish(&client->serial, client_next_serial());
    proto_publish(&client->epoch, client->dt_running ? 0 : client_next_serial());
    return 0;
}

/* `hiccup run` sets these variables only for its options --app and --app-version. */
static void relabel(char label[PROTO_NAME_SIZE], const char *variable)
{
    const char *value = secure_getenv(variable);
    if (value && *value)
        proto_text_copy(label, PROTO_NAME_SIZE, value);
}

int client_init(const char *app_name, const char *app_version, uint32_t source)
{
    if (!app_version)
        app_version = "";
    if (!app_name || !*app_name)
        return -EINVAL;
    size_t name_length = strlen(app_name), version_length = strlen(app_version);
    if (name_length >= PROTO_NAME_SIZE || version_length >= PROTO_NAME_SIZE)
        return -ENAMETOOLONG;
    if (env_flag("HICCUP_DISABLE") || env_flag("DO_NOT_TRACK")) {
        if (env_flag("HICCUP_DEBUG"))
            log_to_stderr("turned off", "HICCUP_DISABLE or DO_NOT_TRACK is set");
        return 0;
    }

    struct proto_identity identity = {
        .magic = PROTO_MAGIC,
        .version = PROTO_VERSION,
        .source = source,
        .start_unix_ns = clock_ns(CLOCK_REALTIME),
    };
    memcpy(identity.app_name, app_name, name_length + 1);
    memcpy(identity.app_version, app_version, version_length + 1);
    if (source == PROTO_SOURCE_CLIENT) {
        relabel(identity.app_name, PROTO_LAYER_ENV_APP);
        relabel(identity.app_version, PROTO_LAYER_ENV_APP_VERSION);
    }

    struct client *client = client_create();
    if (!client)
        return -ENOMEM;
    struct caller caller = caller_save();
    pthread_mutex_lock(&client->lock);
    int result = start(client, &identity);
    client_unlock(client);
    caller_restore(caller);
    return result;
}

int hiccup_init(const char *app_name, const char *app_version)
{
    return client_init(app_name, app_version, PROTO_SOURCE_CLIENT);
}

static void stop(struct client *client)
{
    struct caller caller = caller_save();
    proto_publish(&client->epoch, 0);
    proto_publish(&client->serial, 0);
    proto_publish(&client->shm->game.said_goodbye, 1);
    link_stop(client);
    descriptor_close(&client->shm_file);
    /* If this fails, the old mapping stays, which is just as safe. */
    map_over(client->shm, sizeof *client->shm, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    caller_restore(caller);
}

void hiccup_shutdown(void)
{
    struct client *client = client_lock();
    if (!client)
        return;
    stop(client);
    client_unlock(client);
}

/* Only tries the lock: exit() may be called by a signal handler that interrupted its holder. */
__attribute__((destructor)) static void shutdown_at_exit(void)
{
    struct client *client = proto_observe(&hiccup_client);
    if (!proto_observe(&client->serial))
        return;
    proto_publish(&client->shm->game.said_goodbye, 1);
    if (pthread_mutex_trylock(&client->lock) != 0)
        return;
    if (proto_peek(&client->serial))
        stop(client);
    client_unlock(client);
}
