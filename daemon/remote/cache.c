#include "daemon/remote/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/hash.h"
#include "daemon/log/log.h"

/* A hash names the file, because a URL can be long and can hold a secret. */
static char *path_of(const char *state_dir, const char *url)
{
    return xprintf("%s/" REMOTE_SETTINGS_PREFIX "%016" PRIx64 ".json", state_dir, hash_text(url));
}

static int read_file(const char *path, struct buffer *text, int64_t *modified_unix_ms)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    struct stat status;
    int error = fstat(fd, &status) == 0 ? buffer_read(text, fd, REMOTE_MAX_BYTES) : -errno;
    if (!error)
        *modified_unix_ms = (int64_t)status.st_mtime * 1000;
    close(fd);
    return error;
}

struct remote_settings *cache_load(const char *state_dir, const char *url, int64_t *fetched_unix_ms)
{
    struct buffer text = {0}, why = {0};
    char *path = path_of(state_dir, url);
    int64_t modified_unix_ms = 0;
    int error = read_file(path, &text, &modified_unix_ms);
    struct remote_settings *settings =
        error ? NULL : remote_settings_parse(buffer_text(&text), text.size, &why);
    if (!settings && error != -ENOENT)
        log_warning("ignoring %s: %s", path, error ? strerror(-error) : buffer_text(&why));
    *fetched_unix_ms = settings ? modified_unix_ms : 0;
    free(path);
    buffer_free(&text);
    buffer_free(&why);
    return settings;
}

static int write_file(const char *path, const struct buffer *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    int error = file_write(fd, text->data, text->size);
    if (!error && fsync(fd) != 0)
        error = -errno;
    close(fd);
    return error;
}

int cache_save(const char *state_dir, const char *url, const struct buffer *text)
{
    char *path = path_of(state_dir, url), *draft = xprintf("%s.new", path);
    int error = write_file(draft, text);
    if (!error && rename(draft, path) != 0)
        error = -errno;
    if (error)
        unlink(draft);
    free(draft);
    free(path);
    return error;
}
