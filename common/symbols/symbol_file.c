#include "common/symbols/symbol_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/symbols/symbol_reader.h"

#define MAX_ANSWER_BYTES (256 * MIB)
#define MAGIC_BYTES 32

static const struct symbol_reader *const readers[SYMBOL_FORMATS] = {
    [SYMBOL_FORMAT_ELF] = &elf_reader,
    [SYMBOL_FORMAT_PE] = &pe_reader,
    [SYMBOL_FORMAT_PDB] = &pdb_reader,
};

int symbol_file_open(const char *path, uint64_t *size)
{
    /* O_NONBLOCK keeps a FIFO from blocking the call. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        return -ENOEXEC;
    }
    *size = (uint64_t)status.st_size;
    return fd;
}

static enum symbol_format format_of(int fd)
{
    char start[MAGIC_BYTES] = "";
    enum symbol_format format = pread(fd, start, sizeof start, 0) > 0 ? 0 : SYMBOL_FORMATS;
    while (format < SYMBOL_FORMATS &&
           memcmp(start, readers[format]->magic, strlen(readers[format]->magic)) != 0)
        format++;
    return format;
}

enum symbol_format symbol_file_format(const char *path)
{
    uint64_t size;
    int fd = symbol_file_open(path, &size);
    if (fd < 0)
        return SYMBOL_FORMATS;
    enum symbol_format format = format_of(fd);
    close(fd);
    return format;
}

static int summarize(int fd, uint64_t size, struct symbol_summary *summary)
{
    enum symbol_format format = format_of(fd);
    struct symbol_summary found = {0};
    int error = format < SYMBOL_FORMATS ? readers[format]->summarize(fd, size, &found) : -ENOEXEC;
    *summary = error ? (struct symbol_summary){0} : found;
    summary->format = format;
    return error;
}

int symbol_file_summarize(const char *path, struct symbol_summary *summary)
{
    uint64_t size = 0;
    *summary = (struct symbol_summary){.format = SYMBOL_FORMATS};
    int fd = symbol_file_open(path, &size);
    if (fd < 0)
        return fd;
    int error = summarize(fd, size, summary);
    close(fd);
    return error;
}

/* The child's part. */

static void use_forward_slashes(const struct symbol_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        for (size_t j = 0; j < request->symbols[i].count; j++)
            for (char *at = request->symbols[i].locations[j].file; at && (at = strchr(at, '\\'));)
                *at = '/';
}

static int read_symbols(const struct symbol_lookup *lookup, const struct symbol_request *request)
{
    uint64_t size = 0;
    int fd = symbol_file_open(lookup->path, &size);
    if (fd < 0)
        return fd;
    struct symbol_summary summary;
    int error = summarize(fd, size, &summary);
    if (!error && strcmp(summary.id, request->module->id) != 0)
        error = -ESTALE;
    if (!error)
        error = readers[summary.format]->read(fd, size, lookup, request);
    if (summary.format != SYMBOL_FORMAT_ELF)
        use_forward_slashes(request);
    close(fd);
    return error;
}

static bool is_plausible_name(const char *name)
{
    char *printable = text_printable(name);
    bool plausible = *name && !strcmp(name, printable);
    free(printable);
    return plausible;
}

/*
 * The answer is {"error": -errno}, or {"symbols": […]} with a list of locations for each address.
 */
static cJSON *make_answer(const struct symbol_lookup *lookup, const struct symbol_request *request)
{
    int error = read_symbols(lookup, request);
    cJSON *answer = cJSON_CreateObject();
    cJSON *symbols = json_add(answer, "symbols", cJSON_CreateArray());
    for (size_t i = 0; i < request->count && !error; i++) {
        cJSON *locations = json_add(symbols, NULL, cJSON_CreateArray());
        for (size_t j = 0; j < request->symbols[i].count; j++) {
            const struct code_location *location = &request->symbols[i].locations[j];
            if (!is_plausible_name(location->function))
                error = -EBADMSG;
            cJSON *json = json_add(locations, NULL, cJSON_CreateObject());
            json_add_text(json, "function", location->function);
            json_add_text(json, "file", location->file);
            json_add_count(json, "line", location->line);
        }
    }
    json_add_int(answer, "error", error);
    return answer;
}

static _Noreturn void run_child(const struct symbol_lookup *lookup,
                                const struct symbol_request *request, int fd)
{
    /* None of the parent's handlers may run here, and SIGALRM must end the process. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(SYMBOL_FILE_TIMEOUT_S);

    char *text = json_print(make_answer(lookup, request));
    _exit(file_write(fd, text, strlen(text)) != 0);
}

/* The parent's part. */

static int take_answer(const struct buffer *text, const struct symbol_request *request)
{
    cJSON *answer = json_parse(buffer_text(text), text->size);
    int error = (int)json_get_number(answer, "error", -EBADMSG);
    const cJSON *locations = cJSON_GetArrayItem(json_get(answer, "symbols"), 0);
    for (size_t i = 0; i < request->count && locations && !error; i++, locations = locations->next)
        for (const cJSON *json = locations->child; json; json = json->next)
            symbol_add(&request->symbols[i], json_get_text(json, "function", ""),
                       json_get_text(json, "file", NULL), (unsigned)json_get_count(json, "line"));
    cJSON_Delete(answer);
    return error;
}

int symbol_file_resolve(const struct symbol_lookup *lookup, const struct symbol_request *request)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        run_child(lookup, request, ends[1]);
    }
    int error = child < 0 ? -errno : 0;
    close(ends[1]);

    struct buffer text = {0};
    if (!error)
        error = buffer_read(&text, ends[0], MAX_ANSWER_BYTES);
    close(ends[0]);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!error)
        error = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? -ETIMEDOUT
                                                                   : take_answer(&text, request);
    buffer_free(&text);
    return error;
}
