#include "daemon/ipc/launch.h"

#include "common/base/ancestry.h"
#include "daemon/procfs/thread.h"

static bool is_stopped(pid_t pid)
{
    return thread_read_state(&(struct thread){.pid = pid, .tid = pid}) == THREAD_STOPPED;
}

static const struct connection *launcher_above(struct connections *connections, struct ucred game)
{
    pid_t pid = game.pid;
    for (int i = 0; i < MAX_ANCESTORS && (pid = process_parent(pid)) > 0; i++)
        LIST_EACH (struct connection, other, &connections->open)
            if (*other->launch_id && other->peer.pid == pid && other->peer.uid == game.uid)
                return other;
    return NULL;
}

static bool has_launcher(struct connections *connections)
{
    LIST_EACH (struct connection, connection, &connections->open)
        if (*connection->launch_id)
            return true;
    return false;
}

void launches_claim_session(struct connection *game)
{
    char *launch_id = game->session->state.launch_id;
    if (*launch_id || !has_launcher(game->connections))
        return;
    const struct connection *launcher = launcher_above(game->connections, game->peer);
    if (launcher)
        memcpy(launch_id, launcher->launch_id, PROTO_UUID_SIZE);
}

void launches_register(struct connection *launcher, const char *launch_id, bool playing)
{
    launcher->launch_playing = playing;
    if (*launcher->launch_id)
        return;
    memcpy(launcher->launch_id, launch_id, PROTO_UUID_SIZE);
    /* After a restart, a game may be back before its launcher. */
    LIST_EACH (struct connection, game, &launcher->connections->open)
        if (game->session && game->peer.uid == launcher->peer.uid)
            launches_claim_session(game);
}

static bool needs_this_daemon(const struct connection *connection, const char *own_id)
{
    if (connection->session)
        return !strcmp(connection->session->state.launch_id, own_id);
    /* A peer that has said nothing yet may be our own launcher. */
    if (!connection->is_tool || connection->awaits_reply)
        return true;
    /* A launcher whose game has ended is reading its summary. */
    return *connection->launch_id &&
           (!connection->launch_playing || !strcmp(connection->launch_id, own_id));
}

struct connection *launches_find_successor(struct connections *connections, const char *own_id)
{
    LIST_EACH (struct connection, connection, &connections->open)
        if (needs_this_daemon(connection, own_id))
            return NULL;
    LIST_EACH (struct connection, connection, &connections->open)
        if (*connection->launch_id && connection->peer.uid == geteuid() &&
            !is_stopped(connection->peer.pid))
            return connection;
    return NULL;
}
