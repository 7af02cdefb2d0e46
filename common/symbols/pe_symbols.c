/* Symbols in a PE file, where MinGW puts DWARF. */
#include <errno.h>
#include <libelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/symbols/dwarf_symbols.h"
#include "common/symbols/pe_names.h"
#include "common/symbols/symbol_reader.h"

#define NAME_SIZE 32
#define SECTION_ALIGNMENT 8
#define ZLIB_HEADER_BYTES 12
#define MAX_COMPRESSION 32

/* libdw reads only ELF, so the sections are copied into an ELF file in memory, after this head. */
struct elf_wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr sections[PE_MAX_SECTIONS + 2]; /* the null section, the names, and the copies */
    char names[PE_MAX_SECTIONS + 2][NAME_SIZE];
};

/* What follows ".debug_" in the section's name, or NULL. */
static const char *dwarf_part(const struct pe_file *file, const struct pe_section *section,
                              char name[NAME_SIZE])
{
    pe_section_name(file, section, name, NAME_SIZE);
    if (*name != '.' || !pe_section_stored_bytes(section))
        return NULL;
    const char *rest = name + 1 + (name[1] == 'z');
    return strncmp(rest, "debug_", strlen("debug_")) == 0 ? rest + strlen("debug_") : NULL;
}

static int summarize(int fd, uint64_t size, struct symbol_summary *summary)
{
    struct pe_file file = {.fd = fd, .size = size};
    int error = pe_file_parse(&file);
    if (error)
        return error;
    for (size_t i = 0; i < file.section_count; i++) {
        const struct pe_section *section = &file.sections[i];
        if ((uint64_t)section->file_offset + pe_section_stored_bytes(section) > size)
            return -EBADMSG;
        char name[NAME_SIZE];
        const char *part = dwarf_part(&file, section, name);
        summary->has[SYMBOLS_LINES] |= part && !strcmp(part, "info");
    }
    summary->has[SYMBOLS_NAMES] = file.symbol_count;
    summary->has[SYMBOLS_EXPORTS] = file.exports.size;
    pe_read_id(&file, summary->id);
    return file.symbols_offset > size ? -EBADMSG : 0;
}

/* After objcopy --compress-debug-sections. libelf would refuse the padding at the end. */
static bool read_compressed(const struct pe_file *file, const struct pe_section *section, char *out)
{
    uLongf stored = pe_section_stored_bytes(section), size = section->size;
    Bytef *bytes = xcalloc(stored, 1);
    bool whole = stored > ZLIB_HEADER_BYTES &&
                 pe_read_at_offset(file, section->file_offset, bytes, stored) &&
                 uncompress((Bytef *)out, &size, bytes + ZLIB_HEADER_BYTES,
                            stored - ZLIB_HEADER_BYTES) == Z_OK;
    free(bytes);
    return whole;
}

static bool read_section(const struct pe_file *file, const struct pe_section *section, char *out)
{
    char name[NAME_SIZE];
    pe_section_name(file, section, name, sizeof name);
    return name[1] == 'z' ? read_compressed(file, section, out)
                          : pe_read_at_offset(file, section->file_offset, out, section->size);
}

/* Lays out the sections, and notes where each comes from. Returns the size of the ELF file. */
static uint64_t plan_wrapper(const struct pe_file *file, struct elf_wrapper *wrapper,
                             struct pe_section *sources)
{
    wrapper->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct elf_wrapper, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 2,
        .e_shstrndx = 1,
    };
    wrapper->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct elf_wrapper, names),
                                        .sh_size = sizeof wrapper->names};
    uint64_t size = sizeof *wrapper;
    for (size_t i = 0; i < file->section_count; i++) {
        const struct pe_section *section = &file->sections[i];
        char name[NAME_SIZE];
        const char *part = dwarf_part(file, section, name);
        /* The locations of variables are large, and of no use here. */
        if (!part || !strncmp(part, "loc", strlen("loc")))
            continue;
        unsigned index = wrapper->header.e_shnum++;
        snprintf(wrapper->names[index], NAME_SIZE, ".debug_%.20s", part);
        wrapper->sections[index] = (Elf64_Shdr){.sh_name = index * NAME_SIZE,
                                                .sh_type = SHT_PROGBITS,
                                                .sh_offset = size,
                                                .sh_size = section->size};
        sources[index] = *section;
        size += (uint64_t)section->size + -section->size % SECTION_ALIGNMENT;
    }
    return size;
}

/* NULL if the file is damaged. The caller frees it. */
static char *wrap_dwarf(const struct pe_file *file, size_t *size)
{
    struct elf_wrapper wrapper = {0};
    struct pe_section sources[COUNT_OF(wrapper.sections)] = {0};
    *size = plan_wrapper(file, &wrapper, sources);
    if (*size > sizeof wrapper + MAX_COMPRESSION * file->size)
        return NULL;
    char *image = memcpy(xcalloc(*size, 1), &wrapper, sizeof wrapper);
    for (unsigned i = 2; i < wrapper.header.e_shnum; i++) {
        if (!read_section(file, &sources[i], image + wrapper.sections[i].sh_offset)) {
            free(image);
            return NULL;
        }
    }
    return image;
}

static uint64_t code_start(const struct pe_file *file)
{
    uint64_t start = UINT32_MAX;
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].flags & PE_SECTION_EXECUTABLE)
            start = min_u64(start, file->sections[i].address);
    return start;
}

/* DWARF's addresses include the base that the linker chose. */
static int find_in_dwarf(Dwarf *dwarf, const struct pe_file *file,
                         const struct table_function *functions,
                         const struct symbol_request *request)
{
    uint64_t base = file->preferred_base;
    if (base > UINT64_MAX / 2)
        return -EBADMSG;
    struct symbol_request based = *request;
    based.count = symbol_request_find(request, UINT32_MAX);
    uint64_t *addresses = xcalloc(based.count, sizeof *addresses);
    struct table_function *moved = xcalloc(based.count, sizeof *moved);
    for (size_t i = 0; i < based.count; i++) {
        addresses[i] = base + request->addresses[i];
        moved[i] = (struct table_function){functions[i].name, base + functions[i].start};
    }
    based.addresses = addresses;
    int error = dwarf_find_symbols(dwarf, base + code_start(file), moved, &based);
    free(moved);
    free(addresses);
    return error;
}

static int read_dwarf(const struct pe_file *file, const struct table_function *functions,
                      const struct symbol_request *request)
{
    size_t size;
    char *image = wrap_dwarf(file, &size);
    elf_version(EV_CURRENT);
    Elf *elf = image ? elf_memory(image, size) : NULL;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    int error = dwarf ? find_in_dwarf(dwarf, file, functions, request) : -EBADMSG;
    dwarf_end(dwarf);
    elf_end(elf);
    free(image);
    return error;
}

static int read_symbols(int fd, uint64_t size, const struct symbol_lookup *lookup,
                        const struct symbol_request *request)
{
    struct pe_file file = {.fd = fd, .size = size};
    struct table_function *functions = xcalloc(request->count, sizeof *functions);
    char *names = NULL;
    int error = pe_file_parse(&file);
    if (!error)
        error = pe_find_names(&file, request, functions, &names);
    if (!error && lookup->with_lines)
        error = read_dwarf(&file, functions, request);
    if (!error)
        table_functions_fill(functions, request);
    free(names);
    free(functions);
    return error;
}

const struct symbol_reader pe_reader = {PE_MAGIC, summarize, read_symbols};
