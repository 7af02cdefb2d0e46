/*
 * The server's side. The child gets the addresses on stdin, as an array of uint64_t. It prints the
 * line "LEVEL\tID", and then "INDEX\tLINE\tFUNCTION\tFILE" for each location of each address. Its
 * exit status is 0 or an errno.
 */
#include "server/symbols/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/lines.h"

#define MAX_LINE_BYTES ((size_t)4 * KIB)
#define MAX_ANSWER_BYTES ((size_t)64 * MIB)

static bool take_head(char *line, struct debug_file *file)
{
    unsigned long level = strtoul(strsep(&line, "\t"), NULL, 10);
    if (!line || level >= SYMBOL_LEVELS || strlen(line) >= sizeof file->id ||
        line[strspn(line, "0123456789abcdef")])
        return false;
    file->level = (enum symbol_level)level;
    snprintf(file->id, sizeof file->id, "%s", line);
    return true;
}

static bool take_location(char *line, const struct symbol_request *request)
{
    const char *index = strsep(&line, "\t"), *number = strsep(&line, "\t");
    const char *function = strsep(&line, "\t");
    size_t at = strtoul(index, NULL, 10);
    if (!line || at >= request->count)
        return false;
    symbol_add(&request->symbols[at], function, *line ? line : NULL,
               (unsigned)strtoul(number, NULL, 10));
    return true;
}

/* Closes `fd`. The child may have been subverted by the file, so its answer is untrusted too. */
static bool take_answer(int fd, const struct symbol_request *request, struct debug_file *file)
{
    struct lines lines = {.file = fdopen(fd, "r"), .max_bytes = MAX_LINE_BYTES};
    if (!lines.file) {
        close(fd);
        return false;
    }
    int result;
    size_t bytes = 0;
    while ((result = lines_next(&lines)) > 0 && (bytes += lines.line.size) <= MAX_ANSWER_BYTES &&
           (lines.number == 1 ? take_head(lines.line.data, file)
                              : take_location(lines.line.data, request)))
        continue;
    fclose(lines.file);
    lines_free(&lines);
    return result == 0 && bytes;
}

/* Returns the child's pid, or -errno. */
static pid_t spawn(const struct settings *settings, const char *path, int input, int output)
{
    char memory[24];
    snprintf(memory, sizeof memory, "%ju", (uintmax_t)settings->max_symbols_memory_bytes);
    char *argv[] = {"hiccup-server", READER_COMMAND, (char *)path, memory, NULL},
         *environment[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int error = posix_spawn(&child, "/proc/self/exe", &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error ? -error : child;
}

static int run_child(const struct settings *settings, const char *path, int input,
                     const struct symbol_request *request, struct debug_file *file)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    pid_t child = spawn(settings, path, input, ends[1]);
    close(ends[1]);
    bool whole = take_answer(ends[0], request, file);
    int status = 0;
    if (child < 0)
        return child;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(status) && WEXITSTATUS(status))
        return -WEXITSTATUS(status);
    return whole && !status ? 0 : -EBADMSG;
}

int reader_run(const struct settings *settings, const char *path,
               const struct symbol_request *request, struct debug_file *file)
{
    *file = (struct debug_file){0};
    int input = memfd_create("addresses", MFD_CLOEXEC);
    if (input < 0)
        return -errno;
    int error = file_write(input, request->addresses, request->count * sizeof *request->addresses);
    lseek(input, 0, SEEK_SET);
    if (!error)
        error = run_child(settings, path, input, request, file);
    close(input);
    for (size_t i = 0; error && i < request->count; i++)
        symbol_free(&request->symbols[i]);
    return error;
}
