#include "cli/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/text.h"

/* Keeps the lines, and makes each of them printable. */
static int write_to_terminal(int fd, const char *text, size_t size)
{
    struct buffer safe = {0};
    char *copy = xprintf("%.*s", (int)size, text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char *printable = text_printable(line);
        buffer_printf(&safe, "%s%s", printable, rest ? "\n" : "");
        free(printable);
    }
    int error = file_write(fd, safe.data, safe.size);
    buffer_free(&safe);
    free(copy);
    return error;
}

int output_write(const char *path, const char *text, size_t size)
{
    bool standard = !strcmp(path, "-");
    int fd = standard ? STDOUT_FILENO : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int error = fd < 0 ? -errno : 0;
    if (!error)
        error = isatty(fd) ? write_to_terminal(fd, text, size) : file_write(fd, text, size);
    if (!standard && fd >= 0 && close(fd) != 0 && !error)
        error = -errno;
    if (error)
        return cli_fail("cannot write %s: %s", standard ? "the output" : path, strerror(-error));
    return EXIT_DONE;
}

FILE *temporary_file(void)
{
    /* tmpfile() ignores TMPDIR and always uses /tmp, which many systems keep in memory. */
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    char *path = xprintf("%s/hiccup-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC), error = errno;
    if (fd >= 0)
        unlink(path);
    free(path);
    errno = error;
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

bool has_json_extension(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && (!strcasecmp(ending, ".json") || !strcasecmp(ending, ".jsonl") ||
                      !strcasecmp(ending, ".ndjson"));
}
