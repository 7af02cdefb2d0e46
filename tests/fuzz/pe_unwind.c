/* Any file as a Windows module, and any stack through it and through Wine's dispatcher. */
#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/unwind/module_format.h"
#include "daemon/unwind/wine.h"
#include "daemon/unwind/x86_64.h"

#define CODE_START 0x1000
#define CODE_BYTES 0x800
#define STARTS 64
#define STACK_START 0x10000
#define STACK_WORDS 512

static bool read_code(void *tables, uint64_t address, void *out, size_t size)
{
    memset(out, 0, size);
    return tables && pe_format.read_code(tables, address, out, size);
}

static void walk(void *tables, struct snapshot *snapshot, uint64_t pc)
{
    struct cursor cursor = {snapshot->registers, .interrupted = true};
    register_set(&cursor.registers, X86_RIP, pc);
    uint64_t address;
    for (int depth = 0; depth < STACK_MAX_FRAMES &&
                        pe_format.address_of(tables, pc - !cursor.interrupted, &address);
         depth++) {
        struct stack_frame frame = {.function = address, .address = address};
        uint64_t sp = cursor.registers.values[X86_RSP];
        bool has_caller = pe_format.step(tables, &frame, snapshot, &cursor);
        assert(frame.function <= frame.address);
        if (!has_caller)
            return;
        assert(cursor.registers.values[X86_RSP] > sp);
        pc = cursor.registers.values[X86_RIP];
    }
}

static void find_wine_call(struct snapshot snapshot, const uint8_t *bytes, size_t size)
{
    char text[] = "0-1000 r--p 0 fe:00 1 /ntdll.dll\n1000-2000 r-xp 0 00:00 0\n"
                  "2000-30000 rw-p 0 00:00 0\n";
    struct maps maps;
    struct wine_call call;
    maps_parse(&maps, text);
    snapshot.stack = bytes;
    snapshot.stack_bytes = size;
    if (wine_find_call(&maps, &snapshot, STACK_START + size % 256, size % 2, &call))
        assert(call.frame - STACK_START < size && maps_find(&maps, call.registers.values[X86_RSP]));
    maps_free(&maps);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *image = memcpy(xcalloc(1, size), bytes, size);
    struct stack_module module = {0};
    void *tables = pe_format.open(image, size, &module);

    /* Words that point into the code, so that a walk gets past its first frame. */
    uint64_t stack[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = CODE_START + (i * 13 + (i < size ? bytes[size - 1 - i] : 0)) % CODE_BYTES;
    struct snapshot snapshot = {architecture_find(EM_X86_64), .stack = (uint8_t *)stack,
                                .stack_bytes = sizeof stack, .code = {read_code, tables}};
    for (unsigned number = 0; number < X86_RIP; number++)
        register_set(&snapshot.registers, number, STACK_START + (number == X86_RSP ? 0 : 64));
    for (size_t i = 0; tables && i < STARTS; i++)
        walk(tables, &snapshot, CODE_START + (stack[i] + i * 19) % CODE_BYTES);
    find_wine_call(snapshot, bytes, size);
    if (tables)
        pe_format.close(tables);
    free(image);
    return 0;
}
