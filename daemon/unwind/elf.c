/* ELF files, with the unwind tables in .eh_frame, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/unwind/cfi.h"

/* The start of .eh_frame_hdr, as every linker writes it. A sorted index of functions follows. */
struct index_header {
    uint8_t version;
    uint8_t frames_encoding;
    uint8_t count_encoding;
    uint8_t entry_encoding;
    int32_t frames;
    uint32_t count;
};

struct index_entry {
    int32_t function; /* relative to the header */
    int32_t rules;
};

struct elf_tables {
    Elf *elf;
    const char *image;
    size_t image_bytes;
    Dwarf_CFI *cfi; /* NULL if the file has none */
    unsigned machine;
    const char *index; /* NULL if the file has none */
    size_t index_count;
    uint64_t index_address;
};

static void read_id(Elf *elf, struct stack_module *module)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    module->id_kind = STACK_ID_ELF;
    for (ssize_t i = 0; size <= STACK_MODULE_ID_SIZE / 2 && i < size; i++)
        snprintf(module->id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

static void find_index(struct elf_tables *tables, const char *image, size_t size)
{
    GElf_Phdr segment;
    struct index_header header;
    for (int i = 0; gelf_getphdr(tables->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset > size ||
            size - segment.p_offset < sizeof header)
            continue;
        memcpy(&header, image + segment.p_offset, sizeof header);
        if (header.version != 1 || (header.frames_encoding & 0xf) != DW_EH_PE_sdata4 ||
            header.count_encoding != DW_EH_PE_udata4 ||
            header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
            header.count > (size - segment.p_offset - sizeof header) / sizeof(struct index_entry))
            return;
        tables->index = image + segment.p_offset + sizeof header;
        tables->index_count = header.count;
        tables->index_address = segment.p_vaddr;
    }
}

/*
 * libdw ignores an index whose section follows .eh_frame, as gold places it, and then parses the
 * rules of every function. In a file without sections, it finds the index through the segments.
 */
static Elf *reopen_without_sections(Elf *elf, char *image, size_t size)
{
    bool wide = gelf_getclass(elf) == ELFCLASS64;
    elf_end(elf);
    if (wide) {
        Elf64_Ehdr *header = (void *)image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (void *)image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
    return elf_memory(image, size);
}

static void *open_elf(char *image, size_t size, struct stack_module *module)
{
    GElf_Ehdr header;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image, size);
    if (!elf || !gelf_getehdr(elf, &header)) {
        elf_end(elf);
        return NULL;
    }
    struct elf_tables *tables = xcalloc(1, sizeof *tables);
    *tables = (struct elf_tables){elf, image, size, .machine = header.e_machine};
    find_index(tables, image, size);
    if (tables->index)
        tables->elf = reopen_without_sections(elf, image, size);
    if (tables->elf) {
        tables->cfi = dwarf_getcfi_elf(tables->elf);
        read_id(tables->elf, module);
    }
    return tables;
}

static void close_elf(void *state)
{
    struct elf_tables *tables = state;
    dwarf_cfi_end(tables->cfi);
    elf_end(tables->elf);
    free(tables);
}

static bool address_of(void *state, uint64_t offset, uint64_t *address)
{
    const struct elf_tables *tables = state;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(tables->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

static bool read_code(void *state, uint64_t offset, void *out, size_t size)
{
    const struct elf_tables *tables = state;
    if (offset >= tables->image_bytes)
        return false;
    memcpy(out, tables->image + offset, min_u64(size, tables->image_bytes - offset));
    return true;
}

/* libdw tells where a row of rules starts, but not where its function does. */
static uint64_t search_index(const struct elf_tables *tables, uint64_t address)
{
    uint64_t found = address;
    for (size_t low = 0, high = tables->index_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct index_entry entry;
        memcpy(&entry, tables->index + middle * sizeof entry, sizeof entry);
        uint64_t function = tables->index_address + (uint64_t)entry.function;
        if (function <= address) {
            found = function;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static Elf_Data *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *its_name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (its_name && !strcmp(its_name, name))
            return elf_rawdata(section, NULL);
    }
    return NULL;
}

/* For a static executable, which has no index. An entry opens with a relative start and a size. */
static uint64_t search_frames(const struct elf_tables *tables, uint64_t address)
{
    GElf_Shdr section;
    Elf_Data *data = find_section(tables->elf, ".eh_frame", &section);
    const unsigned char *ident = (const unsigned char *)elf_getident(tables->elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0;
         data && data->d_buf && dwarf_next_cfi(ident, data, true, at, &at, &entry) == 0;) {
        int32_t range[2];
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof range)
            continue;
        memcpy(range, entry.fde.start, sizeof range);
        uint64_t function = section.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf) +
                            (uint64_t)range[0];
        if (function <= address && address - function < (uint32_t)range[1])
            return function;
    }
    return address;
}

static bool step(void *state, struct stack_frame *frame, struct snapshot *snapshot,
                 struct cursor *cursor)
{
    const struct elf_tables *tables = state;
    Dwarf_Frame *rules;
    if (!tables->cfi || tables->machine != snapshot->architecture->elf_machine ||
        dwarf_cfi_addrframe(tables->cfi, frame->address, &rules) != 0)
        return false;
    frame->function = (tables->index ? search_index : search_frames)(tables, frame->address);
    bool has_caller = cfi_step(rules, snapshot, cursor);
    free(rules);
    return has_caller;
}

const struct module_format elf_format = {open_elf, close_elf, address_of, read_code, step};
