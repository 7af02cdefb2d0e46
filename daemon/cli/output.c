#include "daemon/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/files.h"
#include "daemon/cli/cli.h"

int output_write(const char *path, const void *bytes, size_t size)
{
    bool standard = !strcmp(path, "-");
    int fd = standard ? STDOUT_FILENO : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int error = fd < 0 ? -errno : file_write(fd, bytes, size);
    if (!standard && fd >= 0 && close(fd) != 0 && !error)
        error = -errno;
    if (error)
        return cli_fail("cannot write %s: %s", standard ? "the output" : path, strerror(-error));
    return EXIT_DONE;
}
