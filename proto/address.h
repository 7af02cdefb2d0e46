/* Where the daemon listens, and how the client and the tool find it. */
#ifndef PROTO_ADDRESS_H
#define PROTO_ADDRESS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PROTO_SYSTEM_SOCKET "/run/hiccup.sock"
#define PROTO_MAX_ADDRESSES 3

struct proto_address {
    char name[sizeof((struct sockaddr_un *)0)->sun_path]; /* a path, or @name for an abstract one */
    bool same_user; /* anyone can bind an abstract name, so check the peer's user */
};

/* False if the two parts together are too long. */
static inline bool proto_address_set(struct proto_address *address, const char *head,
                                     const char *tail)
{
    size_t head_size = strlen(head), tail_size = strlen(tail) + 1;
    if (head_size + tail_size > sizeof address->name)
        return false;
    memcpy(mempcpy(address->name, head, head_size), tail, tail_size);
    address->same_user = false;
    return true;
}

/* The addresses of this user's own daemon: $XDG_RUNTIME_DIR/hiccup.sock and @hiccup-UID. */
static inline size_t proto_user_addresses(struct proto_address out[2])
{
    const char *runtime_dir = secure_getenv("XDG_RUNTIME_DIR");
    size_t count =
        runtime_dir && *runtime_dir == '/' && proto_address_set(out, runtime_dir, "/hiccup.sock");

    char digits[12] = "", *first = &digits[sizeof digits - 1];
    uid_t uid = geteuid();
    do
        *--first = (char)('0' + uid % 10);
    while (uid /= 10);
    proto_address_set(&out[count], "@hiccup-", first);
    out[count].same_user = true;
    return count + 1;
}

/* The addresses to try, in order. None if $HICCUP_SOCKET is too long. */
static inline size_t proto_addresses(struct proto_address out[PROTO_MAX_ADDRESSES])
{
    const char *only = secure_getenv("HICCUP_SOCKET");
    if (only && *only)
        return proto_address_set(out, only, "");
    size_t count = proto_user_addresses(out);
    return count + proto_address_set(&out[count], PROTO_SYSTEM_SOCKET, "");
}

static inline socklen_t proto_sockaddr(const struct proto_address *address, struct sockaddr_un *out)
{
    size_t length = strlen(address->name);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path, address->name, length);
    if (out->sun_path[0] == '@')
        out->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

/* Never blocks. Returns a non-blocking, close-on-exec socket, or -errno. */
static inline int proto_connect(const struct proto_address *address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;

    struct sockaddr_un target;
    socklen_t target_size = proto_sockaddr(address, &target);
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    int error = 0;
    if (connect(fd, (struct sockaddr *)&target, target_size) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0)
        error = -errno;
    else if (address->same_user && peer.uid != geteuid())
        error = -EPERM;
    if (!error)
        return fd;
    close(fd);
    return error;
}

#endif
