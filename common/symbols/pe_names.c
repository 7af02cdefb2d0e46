#include "common/symbols/pe_names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHORT_NAME_BYTES 8
#define CLASS_EXTERNAL 2
#define CLASS_STATIC 3

struct __attribute__((packed)) coff_symbol {
    union {
        char text[SHORT_NAME_BYTES]; /* without a NUL if it is that long */
        struct {
            uint32_t zero;
            uint32_t offset; /* in the strings */
        };
    } name;
    uint32_t value;
    int16_t section; /* counts from 1 */
    uint16_t type;
    uint8_t storage_class;
    uint8_t extra_records;
};

struct export_directory {
    uint32_t unused[5];
    uint32_t function_count;
    uint32_t name_count;
    uint32_t functions;
    uint32_t names;
    uint32_t indexes; /* for each name, into `functions` */
};

static uint64_t strings_offset(const struct pe_file *file)
{
    return file->symbols_offset + (uint64_t)file->symbol_count * sizeof(struct coff_symbol);
}

void pe_section_name(const struct pe_file *file, const struct pe_section *section, char *out,
                     size_t size)
{
    snprintf(out, size, "%.*s", (int)sizeof section->name, section->name);
    if (*out != '/')
        return;
    uint64_t offset = strings_offset(file) + (uint32_t)strtoul(out + 1, NULL, 10);
    memset(out, 0, size);
    pe_read_at_offset(file, offset, out, min_u64(size - 1, file->size - offset));
}

/* Neither table has sizes, so a name is first offered to the next address above it. */
static void offer(const struct symbol_request *request, struct table_function *functions,
                  struct table_function function)
{
    size_t index = symbol_request_find(request, function.start);
    if (index < request->count)
        table_function_offer(&functions[index], function);
}

static int read_symbols(const struct pe_file *file, const struct symbol_request *request,
                        struct table_function *functions, char **storage)
{
    /* The strings open with their size, which counts itself. */
    uint32_t string_bytes;
    uint64_t table_bytes = strings_offset(file) - file->symbols_offset;
    if (!pe_read_at_offset(file, strings_offset(file), &string_bytes, sizeof string_bytes) ||
        string_bytes > file->size)
        return -EBADMSG;
    *storage = xcalloc(table_bytes + string_bytes + 1, 1);
    if (!pe_read_at_offset(file, file->symbols_offset, *storage, table_bytes + string_bytes))
        return -EBADMSG;

    struct coff_symbol symbol;
    for (size_t i = 0; i < file->symbol_count; i += 1U + symbol.extra_records) {
        char *name = *storage + i * sizeof symbol;
        memcpy(&symbol, name, sizeof symbol);
        if (symbol.section < 1 || (size_t)symbol.section > file->section_count ||
            (symbol.storage_class != CLASS_EXTERNAL && symbol.storage_class != CLASS_STATIC))
            continue;
        if (symbol.name.zero)
            name[SHORT_NAME_BYTES] = '\0';
        else if (symbol.name.offset < string_bytes)
            name = *storage + table_bytes + symbol.name.offset;
        else
            return -EBADMSG;
        /* Each object file leaves symbols for its sections, such as ".text". */
        uint64_t start = (uint64_t)file->sections[symbol.section - 1].address + symbol.value;
        if (*name && *name != '.')
            offer(request, functions, (struct table_function){name, start});
    }
    return 0;
}

/* The directory's size covers its arrays and its names too. */
static int read_exports(const struct pe_file *file, const struct symbol_request *request,
                        struct table_function *functions, char **storage)
{
    struct export_directory directory;
    struct pe_directory place = file->exports;
    if (place.size < sizeof directory || place.size > file->size)
        return -EBADMSG;
    *storage = xcalloc((size_t)place.size + 1, 1);
    if (!pe_read(file, place.address, *storage, place.size))
        return -EBADMSG;
    memcpy(&directory, *storage, sizeof directory);

    for (uint64_t i = 0; i < directory.name_count; i++) {
        uint16_t index;
        uint32_t name, start;
        if (!pe_read(file, directory.names + i * sizeof name, &name, sizeof name) ||
            !pe_read(file, directory.indexes + i * sizeof index, &index, sizeof index) ||
            !pe_read(file, directory.functions + index * sizeof start, &start, sizeof start) ||
            index >= directory.function_count || name - place.address >= place.size)
            return -EBADMSG;
        offer(request, functions,
              (struct table_function){*storage + (name - place.address), start});
    }
    return 0;
}

/* In a stripped file the nearest name may be another function's, so .pdata has to agree. */
static bool covers(const struct pe_file *file, const struct table_function *function,
                   uint64_t address)
{
    const struct pe_section *section = pe_find_section(file, address);
    if (!section || !(section->flags & PE_SECTION_EXECUTABLE) || function->start < section->address)
        return false;
    struct pe_function entry;
    enum pe_search search = pe_find_function(file, (uint32_t)address, &entry);
    if (search == PE_FOUND)
        return function->start == entry.start;
    /* A separate debug file has no .pdata, but it has every symbol. */
    return file->symbol_count && (search == PE_NO_TABLE || function->start >= entry.start);
}

int pe_find_names(const struct pe_file *file, const struct symbol_request *request,
                  struct table_function *functions, char **storage)
{
    memset(functions, 0, request->count * sizeof *functions);
    *storage = NULL;
    int error = file->symbol_count   ? read_symbols(file, request, functions, storage)
                : file->exports.size ? read_exports(file, request, functions, storage)
                                     : 0;
    struct table_function nearest = {0};
    for (size_t i = 0; i < request->count; i++) {
        nearest = functions[i].name ? functions[i] : nearest;
        bool fits = !error && nearest.name && covers(file, &nearest, request->addresses[i]);
        functions[i] = fits ? nearest : (struct table_function){0};
    }
    return error;
}
