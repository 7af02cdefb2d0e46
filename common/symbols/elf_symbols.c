#include "common/symbols/elf_symbols.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/symbols/dwarf_symbols.h"

#define MAX_ANSWER_BYTES (256 * MIB)

/* The child's part. It frees no file or DWARF handle, because it ends at once. */

static Dwarf *open_dwarf_with_id(const char *path, const char *id)
{
    struct elf_file file;
    if (!path || elf_file_open(&file, path) != 0 || strcmp(file.summary.id, id) != 0)
        return NULL;
    return dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
}

/* Left to itself, libdw would take the file that the link names, whatever its build id. */
static int attach_supplement(Dwarf *dwarf, const struct elf_lookup *lookup)
{
    const char *link;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);
    if (size <= 0)
        return size < 0 ? -EBADMSG : 0;
    char id[STACK_MODULE_ID_SIZE];
    elf_format_id(bytes, (size_t)size, id);

    const char *slash = strrchr(lookup->path, '/');
    int folder_length = slash && *link != '/' ? (int)(slash + 1 - lookup->path) : 0;
    char *path = xprintf("%.*s%s", folder_length, lookup->path, link);
    Dwarf *supplement = open_dwarf_with_id(path, id);
    free(path);
    if (!supplement && lookup->find_supplement) {
        path = lookup->find_supplement(lookup->context, id);
        supplement = open_dwarf_with_id(path, id);
        free(path);
    }
    if (!supplement)
        return -ENOLINK;
    dwarf_setalt(dwarf, supplement);
    return 0;
}

static int read_dwarf(const struct elf_lookup *lookup, const struct elf_file *file,
                      const struct elf_function *functions, const struct symbol_request *request)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    int error = dwarf ? attach_supplement(dwarf, lookup) : -EBADMSG;
    return error ? error : dwarf_find_symbols(dwarf, file->code_start, functions, request);
}

static int read_symbols(const struct elf_lookup *lookup, const struct symbol_request *request)
{
    struct elf_file file;
    int error = elf_file_open(&file, lookup->path);
    if (error)
        return error;
    if (strcmp(file.summary.id, request->module->id) != 0)
        return -ESTALE;

    struct elf_function *functions = xcalloc(request->count, sizeof *functions);
    error = elf_file_find_functions(&file, request, functions);
    if (!error && lookup->with_dwarf)
        error = read_dwarf(lookup, &file, functions, request);
    for (size_t i = 0; i < request->count && !error; i++) {
        if (request->symbols[i].count > 0 || !functions[i].name)
            continue;
        char *name = function_of_symbol(functions[i].name);
        symbol_add(&request->symbols[i], name, NULL, 0);
        free(name);
    }
    free(functions);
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
static cJSON *make_answer(const struct elf_lookup *lookup, const struct symbol_request *request)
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

static _Noreturn void run_child(const struct elf_lookup *lookup,
                                const struct symbol_request *request, int fd)
{
    /* None of the parent's handlers may run here, and SIGALRM must end the process. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(ELF_SYMBOLS_TIMEOUT_S);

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

int elf_symbols_resolve(const struct elf_lookup *lookup, const struct symbol_request *request)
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
