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

/* How long hiccup_init() waits for calls that still occupy every slot. */
#define SLOT_TIMEOUT_MS 2000

char client_memory[sizeof(struct arena) + MAX_PAGE_SIZE];

static void clean_up(struct session *session)
{
    struct caller caller = caller_save();
    link_close(session);
    descriptor_close(&session->shm_file);
    /* If this fails, the old mapping stays, which is just as safe. */
    map_over(session->shm, sizeof *session->shm, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    caller_restore(caller);
    session->in_use = false;
}

struct session *session_acquire(void)
{
    struct session *session = client_get()->current;
    uint32_t references = session ? session->references : 0;
    while (references)
        if (atomic_compare_exchange_weak(&session->references, &references, references + 1))
            return session;
    return NULL;
}

void session_release(struct session *session)
{
    if (--session->references == 0)
        clean_up(session);
}

static void reset_in_child(void)
{
    struct client *client = client_get();
    if (client->wipes_on_fork)
        memset(client, 0, sizeof *client);
}

/* MADV_WIPEONFORK covers a raw clone() too. The handler is for emulators that ignore it. */
static void wipe_on_fork(void)
{
    static atomic_bool has_handler;
    madvise(client_get(), offsetof(struct arena, slots), MADV_WIPEONFORK);
    if (!atomic_exchange(&has_handler, true))
        pthread_atfork(NULL, NULL, reset_in_child);
    client_get()->wipes_on_fork = true;
}

void client_lock(void)
{
    wipe_on_fork();
    pthread_mutex_lock(&client_get()->lock);
}

bool env_flag(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0 && strcmp(value, "false") != 0;
}

bool client_is_turned_off(void)
{
    return env_flag("HICCUP_DISABLE") || env_flag("DO_NOT_TRACK");
}

/* The next slot that no call of an earlier session can still write to, or NULL. */
static struct session *find_slot(struct client *client)
{
    for (int waited_ms = 0; waited_ms < SLOT_TIMEOUT_MS; waited_ms++) {
        for (int i = 0; i < SESSION_SLOTS; i++) {
            unsigned slot = client->next_slot++ % SESSION_SLOTS;
            struct session *session = &client->sessions[slot];
            /* In this order: `frame_session` is only ever set to a session that is in use. */
            if (session->in_use || session == client->frame_session)
                continue;
            if (!session->shm)
                session->shm = &client_arena()->slots[slot].shm;
            return session;
        }
        poll(NULL, 0, 1);
    }
    return NULL;
}

static void clear_slot(struct session *session)
{
    size_t from = offsetof(struct session, has_stalls);
    memset((char *)session + from, 0, offsetof(struct session, drafts) - from);
}

static uint32_t next_serial(void)
{
    /* Outside struct client, so that a forked child does not repeat its parent's serials. */
    static uint32_t last;
    return ++last ? last : ++last;
}

static int start(struct client *client, struct proto_identity *identity)
{
    if (client->current)
        return -EALREADY;
    int error = proto_uuid_generate(identity->session_id);
    if (error)
        return error;
    struct session *session = find_slot(client);
    if (!session)
        return -EBUSY;
    clear_slot(session);
    struct proto_session *shm = descriptor_map_new(&session->shm_file, session->shm, sizeof *shm);
    if (!shm)
        return -errno;

    /* One system call now, instead of a page fault in every 64th frame. */
    madvise(shm, offsetof(struct proto_session, stalls), MADV_POPULATE_WRITE);
    shm->identity = *identity;
    proto_publish(&shm->game.sample_rate, proto_from_double(1));
    proto_publish(&shm->game.resume_ns, clock_ns(CLOCK_MONOTONIC));
    keys_start(shm);
    session->play = PLAY_RUNNING;
    pause_for_dt(session);
    link_start(session, env_flag("HICCUP_DEBUG"));

    session->in_use = true;
    session->references = 1;
    client->current = session;
    client->serial = next_serial();
    /* A run that started since the first call found no session to pause. */
    pause_for_dt(session);
    return 0;
}

/* For `hiccup run --app-version`. The name is never replaced, since consent is stored under it. */
static void read_version_override(char version[PROTO_NAME_SIZE])
{
    const char *value = secure_getenv(PROTO_LAYER_ENV_APP_VERSION);
    if (value && *value)
        proto_text_copy(version, PROTO_NAME_SIZE, value);
}

/* Leaves `id` as it is unless the variable holds a UUID in lower case. */
static void read_launch_id(uint8_t id[16])
{
    static const char digits[] = "0123456789abcdef";
    const char *text = secure_getenv(PROTO_LAYER_ENV_LAUNCH_ID);
    if (!text)
        return;
    uint8_t bytes[16] = {0};
    size_t count = 0;
    for (const char *at = text; *at && count < 2 * sizeof bytes; at++) {
        const char *digit = strchr(digits, *at);
        if (digit) {
            bytes[count / 2] = (uint8_t)(bytes[count / 2] << 4 | (digit - digits));
            count++;
        }
    }
    char canonical[PROTO_UUID_SIZE];
    proto_uuid_format(bytes, canonical);
    if (!strcmp(canonical, text))
        memcpy(id, bytes, sizeof bytes);
}

__attribute__((cold)) int client_init(const char *app_name, const char *app_version,
                                      uint32_t source)
{
    if (!app_version)
        app_version = "";
    if (!app_name || !*app_name)
        return -EINVAL;
    size_t name_length = strlen(app_name), version_length = strlen(app_version);
    if (name_length >= PROTO_NAME_SIZE || version_length >= PROTO_NAME_SIZE)
        return -ENAMETOOLONG;
    if (client_is_turned_off()) {
        if (env_flag("HICCUP_DEBUG"))
            log_to_stderr("turned off", "HICCUP_DISABLE or DO_NOT_TRACK is set");
        return 0;
    }

    struct proto_identity identity = {
        .magic = PROTO_MAGIC,
        .version = PROTO_VERSION,
        .features = PROTO_FEATURE_ATOMIC_CONSENT,
        .source = source,
        .start_unix_ns = clock_ns(CLOCK_REALTIME),
    };
    memcpy(identity.app_name, app_name, name_length + 1);
    memcpy(identity.app_version, app_version, version_length + 1);
    read_launch_id(identity.launch_id);
    if (source == PROTO_SOURCE_CLIENT)
        read_version_override(identity.app_version);

    struct client *client = client_get();
    struct caller caller = caller_save();
    client_lock();
    stacks_start();
    int result = start(client, &identity);
    pthread_mutex_unlock(&client->lock);
    caller_restore(caller);
    return result;
}

int hiccup_init(const char *app_name, const char *app_version)
{
    return client_init(app_name, app_version, PROTO_SOURCE_CLIENT);
}

/* Calls in progress are not waited for. The last of them cleans up. */
static void stop(struct client *client)
{
    client->serial = 0;
    struct session *session = atomic_exchange(&client->current, NULL);
    if (!session)
        return;
    session->play &= ~PLAY_RUNNING;
    proto_publish(&session->shm->game.said_goodbye, 1);
    /* Try once more to connect. A queued HELLO keeps the memory alive after the game exits. */
    link_probe(session);
    /* The daemon would not see the close while a forked child holds a copy of the socket. */
    link_wake(session);
    session_release(session);
}

void hiccup_shutdown(void)
{
    struct client *client = client_get();
    if (!client->current)
        return;
    pthread_mutex_lock(&client->lock);
    stop(client);
    pthread_mutex_unlock(&client->lock);
}

static bool any_session_in_use(const struct client *client)
{
    for (size_t slot = 0; slot < SESSION_SLOTS; slot++)
        if (client->sessions[slot].in_use)
            return true;
    return false;
}

/*
 * Runs at exit() and at dlclose(). It only tries the lock, because exit() may be called by a signal
 * handler that interrupted the lock's holder.
 */
__attribute__((destructor)) static void unload(void)
{
    struct client *client = client_get();
    if (client->crashed || pthread_mutex_trylock(&client->lock) != 0)
        return;
    struct caller caller = caller_save();
    stop(client);
    supervisor_close();
    stacks_unload();
    if (!any_session_in_use(client))
        addons_drop(client);
    caller_restore(caller);
    pthread_mutex_unlock(&client->lock);
}
