#include "server/http/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/base/log.h"

/* Returns NULL, or the cause of a failure. */
static const char *resolve(const char *address, struct addrinfo **found)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    if (!*port || colon == address || port[strspn(port, "0123456789")] ||
        strtoul(port, NULL, 10) > UINT16_MAX)
        return "it must be HOST:PORT, as in 127.0.0.1:8480 or [::]:443";
    int brackets = address[0] == '[' && colon[-1] == ']';
    char *host = xprintf("%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(host, port, &hints, found);
    free(host);
    return error ? gai_strerror(error) : NULL;
}

int listen_on(const char *address)
{
    struct addrinfo *found;
    const char *cause = resolve(address, &found);
    if (cause) {
        log_error("cannot listen on %s: %s", address, cause);
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        log_error("cannot listen on %s: %s", address, strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

char *listen_address(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return xprintf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
