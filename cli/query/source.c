#include "cli/query/source.h"

#include "cli/query/remote.h"
#include "common/base/files.h"
#include "daemon/config/config.h"

char *source_configured_dir(const char *config_path)
{
    struct buffer errors = {0};
    struct config *config = config_load(config_path, &errors);
    buffer_free(&errors);
    if (!config)
        return NULL;
    char *folder = *config->state_dir ? xstrdup(config->state_dir) : NULL;
    config_free(config);
    return folder;
}

char *source_own_dir(void)
{
    char *folder = source_configured_dir(NULL);
    return folder ? folder : user_state_dir();
}

/* A daemon that is leaving hangs up, and is gone at the next try. Other faults show when asking. */
static int connect_to_daemon(void)
{
    int fd = remote_connect(NULL);
    if (fd < 0 || remote_greet(fd) == 0)
        return fd;
    close(fd);
    return remote_connect(NULL);
}

static int open_file(struct source *source, const char *state_dir, enum store_mode mode,
                     struct buffer *why)
{
    /* Only a look that changes nothing tells whether there is a store at all. */
    int error = store_open(&source->store, state_dir, STORE_READ_ONLY, why);
    if (mode == STORE_READ_ONLY || error == -ENOENT)
        return error;
    store_close(source->store);
    buffer_truncate(why, 0);
    return store_open(&source->store, state_dir, mode, why);
}

int source_open(struct source *source, const char *state_dir, enum store_mode mode,
                struct buffer *why)
{
    *source = (struct source){.socket_fd = -1};
    if (state_dir && access(state_dir, F_OK) != 0) {
        buffer_printf(why, "cannot open the state directory %s: %s", state_dir, strerror(errno));
        return -ENOTDIR;
    }
    if (state_dir)
        return open_file(source, state_dir, mode, why);

    int fd = connect_to_daemon();
    if (fd >= 0) {
        source->socket_fd = fd;
        return 0;
    }
    char *own_dir = source_own_dir();
    int error = own_dir ? open_file(source, own_dir, mode, why) : -ENOENT;
    free(own_dir);
    return error;
}

int source_ask(const struct source *source, const cJSON *request, struct buffer *out)
{
    /* Whoever can open the file can see all of it, as root does. */
    if (source->store)
        return store_answer(source->store, 0, request, out);
    return remote_ask(source->socket_fd, request, REMOTE_TIMEOUT_MS, out);
}

void source_close(struct source *source)
{
    if (source->socket_fd >= 0)
        close(source->socket_fd);
    store_close(source->store);
}
