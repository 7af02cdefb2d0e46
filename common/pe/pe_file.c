#include "common/pe/pe_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/pe/headers.h"

#define MAX_DEBUG_ENTRIES 32

bool pe_read_at_offset(const struct pe_file *file, uint64_t offset, void *out, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    if (file->bytes) {
        memcpy(out, file->bytes + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t length = pread(file->fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (length <= 0)
            return false;
        done += (size_t)length;
    }
    return true;
}

static struct pe_directory directory_of(const struct pe_header *header, unsigned index)
{
    return index < header->optional.directory_count ? header->optional.directories[index]
                                                    : (struct pe_directory){0};
}

int pe_file_parse(struct pe_file *file)
{
    struct pe_dos_header dos;
    struct pe_header header;
    if (!pe_read_at_offset(file, 0, &dos, sizeof dos) ||
        memcmp(dos.magic, PE_MAGIC, sizeof dos.magic) != 0 ||
        !pe_read_at_offset(file, dos.header_offset, &header, sizeof header) ||
        memcmp(header.signature, PE_SIGNATURE, sizeof header.signature) != 0 ||
        header.machine != PE_MACHINE_X86_64 || header.optional.magic != PE_MAGIC_64_BIT)
        return -ENOEXEC;

    file->preferred_base = header.optional.preferred_base;
    file->exports = directory_of(&header, PE_DIRECTORY_EXPORTS);
    file->functions = directory_of(&header, PE_DIRECTORY_FUNCTIONS);
    file->debug = directory_of(&header, PE_DIRECTORY_DEBUG);
    file->symbols_offset = header.symbols_offset;
    file->symbol_count = header.symbols_offset ? header.symbol_count : 0;
    file->section_count = header.section_count;
    uint64_t table =
        (uint64_t)dos.header_offset + offsetof(struct pe_header, optional) + header.optional_size;
    if (file->section_count > PE_MAX_SECTIONS ||
        !pe_read_at_offset(file, table, file->sections,
                           file->section_count * sizeof *file->sections))
        return -EBADMSG;
    for (size_t i = 0; i < file->section_count; i++)
        if (!file->sections[i].size)
            file->sections[i].size = file->sections[i].file_size;
    return 0;
}

const struct pe_section *pe_find_section(const struct pe_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->section_count && address <= UINT32_MAX; i++)
        if (address - file->sections[i].address < file->sections[i].size)
            return &file->sections[i];
    return NULL;
}

uint32_t pe_section_stored_bytes(const struct pe_section *section)
{
    return section->file_offset ? (uint32_t)min_u64(section->size, section->file_size) : 0;
}

bool pe_read(const struct pe_file *file, uint64_t address, void *out, size_t size)
{
    const struct pe_section *section = pe_find_section(file, address);
    if (!section)
        return false;
    uint64_t within = address - section->address;
    return within + size <= pe_section_stored_bytes(section) &&
           pe_read_at_offset(file, section->file_offset + within, out, size);
}

enum pe_search pe_find_function(const struct pe_file *file, uint32_t address,
                                struct pe_function *out)
{
    size_t count = file->functions.size / sizeof *out;
    *out = (struct pe_function){.end = UINT32_MAX};
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct pe_function entry;
        if (!pe_read(file, file->functions.address + middle * sizeof entry, &entry, sizeof entry))
            return PE_NO_TABLE;
        if (address < entry.start) {
            out->end = entry.start;
            high = middle;
        } else if (address >= entry.end) {
            out->start = entry.end;
            low = middle + 1;
        } else {
            *out = entry;
            return PE_FOUND;
        }
    }
    return count ? PE_BETWEEN : PE_NO_TABLE;
}

void pe_format_id(const uint8_t guid[PE_GUID_BYTES], uint32_t age, char id[STACK_MODULE_ID_SIZE])
{
    /* A GUID opens with three little-endian numbers. */
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < PE_GUID_BYTES; i++, id += 2)
        snprintf(id, 3, "%02x", guid[order[i]]);
    snprintf(id, 2 * sizeof age + 1, "%x", age);
}

void pe_read_id(const struct pe_file *file, char id[STACK_MODULE_ID_SIZE])
{
    struct pe_debug_entry entry;
    struct pe_codeview record;
    *id = '\0';
    for (size_t i = 0; i < min_u64(file->debug.size / sizeof entry, MAX_DEBUG_ENTRIES); i++) {
        if (pe_read(file, file->debug.address + i * sizeof entry, &entry, sizeof entry) &&
            entry.type == PE_DEBUG_CODEVIEW && entry.size >= sizeof record &&
            (pe_read(file, entry.address, &record, sizeof record) ||
             pe_read_at_offset(file, entry.file_offset, &record, sizeof record)) &&
            !memcmp(record.signature, PE_CODEVIEW_SIGNATURE, sizeof record.signature)) {
            pe_format_id(record.guid, record.age, id);
            return;
        }
    }
}
