/* Symbols in an ELF file. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/symbols/dwarf_symbols.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/symbol_reader.h"

static int summarize(int fd, uint64_t size, struct symbol_summary *summary)
{
    struct elf_file file;
    int error = elf_file_open(&file, fd, size);
    *summary = file.summary;
    elf_file_close(&file);
    return error;
}

/* It stays open until the child process ends. */
static Dwarf *open_dwarf_with_id(const char *path, const char *id)
{
    uint64_t size;
    int fd = path ? symbol_file_open(path, &size) : -1;
    if (fd < 0)
        return NULL;
    struct elf_file file;
    if (elf_file_open(&file, fd, size) == 0 && !strcmp(file.summary.id, id))
        return dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
    elf_file_close(&file);
    close(fd);
    return NULL;
}

/* Left to itself, libdw would take the file that the link names, whatever its build id. */
static int attach_supplement(Dwarf *dwarf, const struct symbol_lookup *lookup)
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

static int read_dwarf(const struct symbol_lookup *lookup, const struct elf_file *file,
                      const struct table_function *functions, const struct symbol_request *request)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    int error = dwarf ? attach_supplement(dwarf, lookup) : -EBADMSG;
    if (!error)
        error = dwarf_find_symbols(dwarf, file->code_start, functions, request);
    dwarf_end(dwarf);
    return error;
}

static int read_symbols(int fd, uint64_t size, const struct symbol_lookup *lookup,
                        const struct symbol_request *request)
{
    struct elf_file file;
    int error = elf_file_open(&file, fd, size);
    if (error)
        return error;
    struct table_function *functions = xcalloc(request->count, sizeof *functions);
    error = elf_file_find_functions(&file, request, functions);
    if (!error && lookup->with_lines)
        error = read_dwarf(lookup, &file, functions, request);
    if (!error)
        table_functions_fill(functions, request);
    free(functions);
    elf_file_close(&file);
    return error;
}

const struct symbol_reader elf_reader = {ELFMAG, summarize, read_symbols};
