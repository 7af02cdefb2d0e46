#include "common/base/socket.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

#define LOCK_TIMEOUT_MS 200

/*
 * Keeps two processes from both replacing an abandoned socket file. Any user can hold this lock, so
 * give up waiting for it after a while.
 */
static int lock_folder_of(struct proto_address address)
{
    int folder = open(dirname(address.name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; folder >= 0 && i < LOCK_TIMEOUT_MS && flock(folder, LOCK_EX | LOCK_NB); i++)
        usleep(1000);
    return folder;
}

static bool is_abandoned(const struct proto_address *address)
{
    struct stat status;
    if (lstat(address->name, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int fd = proto_connect(address);
    if (fd >= 0)
        close(fd);
    return fd == -ECONNREFUSED;
}

int socket_listen(const struct proto_address *address, mode_t mode)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    bool is_file = address->name[0] != '@';
    int folder = is_file ? lock_folder_of(*address) : -1;
    if (is_file && is_abandoned(address))
        unlink(address->name);

    struct sockaddr_un target;
    socklen_t size = proto_sockaddr(address, &target);
    int result = fd;
    if (bind(fd, (struct sockaddr *)&target, size) != 0 ||
        (is_file && chmod(address->name, mode) != 0) || listen(fd, SOMAXCONN) != 0) {
        result = -errno;
        close(fd);
    }
    if (folder >= 0)
        close(folder);
    return result;
}
