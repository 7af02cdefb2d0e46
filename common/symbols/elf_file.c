#include "common/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

void elf_format_id(const void *bytes, size_t size, char id[STACK_MODULE_ID_SIZE])
{
    *id = '\0';
    for (size_t i = 0; i < size && size < (STACK_MODULE_ID_SIZE + 1) / 2; i++)
        snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

static int read_sections(struct elf_file *file, uint64_t file_size)
{
    GElf_Ehdr header;
    size_t names;
    if (!gelf_getehdr(file->elf, &header) ||
        header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > file_size ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return -EBADMSG;

    bool *has = file->summary.has;
    file->code_start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr info;
        const char *name =
            gelf_getshdr(section, &info) ? elf_strptr(file->elf, names, info.sh_name) : NULL;
        if (!name)
            return -EBADMSG;
        if (info.sh_flags & SHF_EXECINSTR)
            file->code_start = min_u64(file->code_start, info.sh_addr);
        has[SYMBOLS_EXPORTS] |= info.sh_type == SHT_DYNSYM;
        has[SYMBOLS_NAMES] |= info.sh_type == SHT_SYMTAB;
        has[SYMBOLS_LINES] |= info.sh_type != SHT_NOBITS &&
                              (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"));
    }
    return 0;
}

int elf_file_open(struct elf_file *file, int fd, uint64_t size)
{
    /* Not mapped: a build that rewrites the file meanwhile would raise SIGBUS. */
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.elf = elf_begin(fd, ELF_C_READ, NULL)};
    if (!file->elf || read_sections(file, size) != 0) {
        elf_file_close(file);
        return -EBADMSG;
    }
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        elf_format_id(id, (size_t)id_size, file->summary.id);
    return 0;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    *file = (struct elf_file){0};
}

static int read_table(Elf *elf, Elf_Scn *section, size_t names,
                      const struct symbol_request *request, struct table_function *functions)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data)
        return -EBADMSG;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        /* Never the nearest symbol: in a stripped file, that is another function's. */
        for (size_t i = symbol_request_find(request, symbol.st_value);
             i < request->count && request->addresses[i] - symbol.st_value < symbol.st_size; i++) {
            const char *name = elf_strptr(elf, names, symbol.st_name);
            if (!name || !*name)
                return -EBADMSG;
            table_function_offer(&functions[i], (struct table_function){name, symbol.st_value});
        }
    }
    return 0;
}

int elf_file_find_functions(const struct elf_file *file, const struct symbol_request *request,
                            struct table_function *functions)
{
    memset(functions, 0, request->count * sizeof *functions);
    GElf_Word type = file->summary.has[SYMBOLS_NAMES] ? SHT_SYMTAB : SHT_DYNSYM;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr info;
        if (gelf_getshdr(section, &info) && info.sh_type == type)
            return read_table(file->elf, section, info.sh_link, request, functions);
    }
    return 0;
}
