/*
 * The headers and the function table of an x86-64 Windows executable or DLL. The file is untrusted.
 * An address is relative to where the image is loaded, which Microsoft calls an RVA.
 */
#ifndef COMMON_PE_PE_FILE_H
#define COMMON_PE_PE_FILE_H

#include "common/events/stack.h"

#define PE_MAGIC "MZ"
#define PE_MAX_SECTIONS 96
#define PE_SECTION_EXECUTABLE 0x20000000U

/* These three are as in the file. */
struct pe_section {
    char name[8];
    uint32_t size;
    uint32_t address;
    uint32_t file_size;
    uint32_t file_offset;
    uint32_t unused[3];
    uint32_t flags;
};

struct pe_directory {
    uint32_t address;
    uint32_t size;
};

/* An entry of .pdata: a function, or a part of one. */
struct pe_function {
    uint32_t start;
    uint32_t end;
    uint32_t unwind_info;
};

struct pe_file {
    const char *bytes; /* all of the file, or NULL to read `fd` */
    int fd;
    uint64_t size;

    uint64_t preferred_base;
    struct pe_directory exports, functions, debug;
    uint32_t symbols_offset; /* of the COFF symbol table, which its strings follow */
    uint32_t symbol_count;
    size_t section_count;
    struct pe_section sections[PE_MAX_SECTIONS];
};

/*
 * The caller sets the first three members. Returns 0, -ENOEXEC for any other kind of file, or
 * -EBADMSG if the headers are cut short. There is nothing to close.
 */
int pe_file_parse(struct pe_file *file);

/* These return false unless the file holds all of the bytes. */
bool pe_read_at_offset(const struct pe_file *file, uint64_t offset, void *out, size_t size);
bool pe_read(const struct pe_file *file, uint64_t address, void *out, size_t size);

/* NULL if the address is in none. */
const struct pe_section *pe_find_section(const struct pe_file *file, uint64_t address);

/* How much of the section is in the file. The rest is zero. */
uint32_t pe_section_stored_bytes(const struct pe_section *section);

enum pe_search {
    PE_FOUND,
    PE_BETWEEN, /* `out` is the gap between two entries, which holds only leaf functions */
    PE_NO_TABLE,
};

enum pe_search pe_find_function(const struct pe_file *file, uint32_t address,
                                struct pe_function *out);

/* From the CodeView record, where MinGW's linker also puts its build id. "" if there is none. */
void pe_read_id(const struct pe_file *file, char id[STACK_MODULE_ID_SIZE]);

/* As symbol servers write a PDB's GUID and age, but in lowercase. */
#define PE_GUID_BYTES 16
void pe_format_id(const uint8_t guid[PE_GUID_BYTES], uint32_t age, char id[STACK_MODULE_ID_SIZE]);

#endif
