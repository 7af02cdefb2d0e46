#include "cli/query/store_client.h"

#include "cli/query/rpc.h"
#include "common/base/files.h"
#include "daemon/config/config.h"

char *configured_state_dir(const char *config_path)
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

char *own_state_dir(void)
{
    char *folder = configured_state_dir(NULL);
    return folder ? folder : user_state_dir();
}

/* An exiting daemon hangs up, so try once more. Other errors show at the first request. */
static int connect_to_daemon(void)
{
    int fd = rpc_connect(NULL);
    if (fd < 0 || rpc_greet(fd) == 0)
        return fd;
    close(fd);
    return rpc_connect(NULL);
}

static int open_file(struct store_client *client, const char *state_dir, enum store_mode mode,
                     struct buffer *why)
{
    /* Open it read-only first, because the other modes would create a missing store. */
    int error = store_open(&client->store, state_dir, STORE_READ_ONLY, why);
    if (mode == STORE_READ_ONLY || error == -ENOENT)
        return error;
    store_close(client->store);
    buffer_truncate(why, 0);
    return store_open(&client->store, state_dir, mode, why);
}

int store_client_open(struct store_client *client, const char *state_dir, enum store_mode mode,
                      struct buffer *why)
{
    *client = (struct store_client){.socket_fd = -1};
    if (state_dir && access(state_dir, F_OK) != 0) {
        buffer_printf(why, "cannot open the state directory %s: %s", state_dir, strerror(errno));
        return -ENOTDIR;
    }
    if (state_dir)
        return open_file(client, state_dir, mode, why);

    int fd = connect_to_daemon();
    if (fd >= 0) {
        client->socket_fd = fd;
        return 0;
    }
    char *own_dir = own_state_dir();
    int error = own_dir ? open_file(client, own_dir, mode, why) : -ENOENT;
    free(own_dir);
    return error;
}

int store_client_ask(const struct store_client *client, const cJSON *request, struct buffer *out)
{
    /* Whoever can open the file can see all of it, as root does. */
    if (client->store)
        return store_answer(client->store, 0, request, out);
    return rpc_ask(client->socket_fd, request, RPC_TIMEOUT_MS, out);
}

void store_client_close(struct store_client *client)
{
    if (client->socket_fd >= 0)
        close(client->socket_fd);
    store_close(client->store);
}
