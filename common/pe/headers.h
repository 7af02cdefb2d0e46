/* The headers of a PE file, with the members that we use. All our hosts are little-endian too. */
#ifndef COMMON_PE_HEADERS_H
#define COMMON_PE_HEADERS_H

#include "common/pe/pe_file.h"

#define PE_SIGNATURE "PE\0"
#define PE_MACHINE_X86_64 0x8664
#define PE_MAGIC_64_BIT 0x20b
#define PE_DEBUG_CODEVIEW 2
#define PE_CODEVIEW_SIGNATURE "RSDS"

enum {
    PE_DIRECTORY_EXPORTS = 0,
    PE_DIRECTORY_FUNCTIONS = 3,
    PE_DIRECTORY_DEBUG = 6,
    PE_DIRECTORIES = 16,
};

struct pe_dos_header {
    char magic[2];
    uint8_t unused[58];
    uint32_t header_offset;
};

/* The section table follows `optional`, whose size varies. */
struct pe_header {
    char signature[4];
    uint16_t machine;
    uint16_t section_count;
    uint32_t time;
    uint32_t symbols_offset;
    uint32_t symbol_count;
    uint16_t optional_size;
    uint16_t flags;
    struct {
        uint16_t magic;
        uint8_t unused[22];
        uint64_t preferred_base;
        uint8_t more_unused[76];
        uint32_t directory_count;
        struct pe_directory directories[PE_DIRECTORIES];
    } optional;
};

struct pe_debug_entry {
    uint32_t unused[3];
    uint32_t type;
    uint32_t size;
    uint32_t address;
    uint32_t file_offset;
};

/* The PDB's path follows. */
struct pe_codeview {
    char signature[4];
    uint8_t guid[PE_GUID_BYTES];
    uint32_t age;
};

#endif
