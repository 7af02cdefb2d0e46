#include "common/base/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool file_peek(char *out, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);
    if (fd >= 0)
        close(fd);
    out[length > 0 ? length : 0] = '\0';
    return length > 0;
}

int file_write(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

static char *xdg_path(const char *variable, const char *under_home, const char *name)
{
    const char *folder = getenv(variable);
    if (folder && *folder == '/')
        return xprintf("%s/%s", folder, name);
    const char *home = getenv("HOME");
    if (!home || !*home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? xprintf("%s/%s/%s", home, under_home, name) : NULL;
}

char *user_state_dir(void)
{
    return xdg_path("XDG_STATE_HOME", ".local/state", "hiccup");
}

char *user_config_file(void)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", "hiccup/hiccupd.conf");
}

char *program_prefix(void)
{
    char path[PATH_MAX];
    return realpath("/proc/self/exe", path) ? xstrdup(dirname(dirname(path))) : NULL;
}
