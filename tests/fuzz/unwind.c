/*
 * Any stack, unwound through a damaged ELF file. The file is this machine's vdso, which is small
 * and real. Each three bytes of the input overwrite one of its bytes; the input is also the stack.
 */
#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "daemon/unwind/module_format.h"

#define EDITS 16
#define STARTS 16

static void walk(void *tables, struct snapshot *snapshot, uint64_t address)
{
    struct cursor cursor = {snapshot->registers, .interrupted = true};
    for (int depth = 0; depth < STACK_MAX_FRAMES; depth++) {
        struct stack_frame frame = {.function = address, .address = address};
        bool has_caller = elf_format.step(tables, &frame, snapshot, &cursor);
        assert(frame.function <= frame.address);
        if (!has_caller)
            return;
        address = (uint16_t)cursor.registers.values[snapshot->architecture->pc];
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const Elf64_Ehdr *vdso =
        (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    size_t image_bytes = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;
    char *image = memcpy(xcalloc(1, image_bytes), vdso, image_bytes);
    for (size_t i = 0; i < EDITS && 3 * i + 2 < size; i++)
        image[(size_t)(bytes[3 * i] << 8 | bytes[3 * i + 1]) % image_bytes] =
            (char)bytes[3 * i + 2];

    struct snapshot snapshot = {architecture_find(vdso->e_machine), .stack = bytes,
                                .stack_bytes = size};
    for (unsigned number = 0; number <= snapshot.architecture->pc; number++)
        register_set(&snapshot.registers, number, 0);
    struct stack_module module = {0};
    void *tables = elf_format.open(image, image_bytes, &module);
    for (uint64_t i = 0, address; tables && i < STARTS; i++)
        if (elf_format.address_of(tables, (i * image_bytes / STARTS + size) % image_bytes,
                                  &address))
            walk(tables, &snapshot, address);
    if (tables)
        elf_format.close(tables);
    free(image);
    return 0;
}
