/* Building the Windows programs in pe/, and running them without Wine, under ptrace. */
#ifndef TESTS_SUPPORT_PE_PROGRAM_H
#define TESTS_SUPPORT_PE_PROGRAM_H

#include "daemon/unwind/address_space.h"
#include "tests/support/test.h"

#define PE_SOURCES SOURCE_DIR "/tests/support/pe"

enum pe_toolchain {
    PE_MINGW,       /* GCC and GNU ld, with DWARF */
    PE_CLANG_MINGW, /* clang and lld, with DWARF */
    PE_CLANG_MSVC,  /* clang and lld-link, with FOLDER/game.pdb */
};

/*
 * Makes FOLDER/game.exe, or skips the test if a tool is missing. `arguments` are the compiler's
 * flags and the names of sources in pe/.
 */
void pe_build(const char *folder, enum pe_toolchain toolchain, const char *arguments);

struct pe_process {
    struct address_space space;
    uint64_t base; /* which is not the one that the linker chose */
    struct registers registers;
};

/*
 * Maps the program as Wine does, beside pe/ntdll.c built with those flags. It stops at the first
 * instruction, whose argument is that library's dispatcher.
 */
void pe_process_start(struct pe_process *process, const char *path, const char *ntdll_flags);

/* Runs one instruction. */
void pe_process_step(struct pe_process *process);

/* Runs until the next int3. */
void pe_process_continue(struct pe_process *process);

void pe_process_read(const struct pe_process *process, uint64_t address, void *out, size_t size);

/* Its stack as it is now. Valid until the next call. */
struct snapshot pe_process_snapshot(const struct pe_process *process);

void pe_process_end(struct pe_process *process);

struct pe_sample {
    const char *modules, *stack; /* as in an event */
    unsigned line;
};

/* Runs a build of pe/game.cpp, and returns what each SAMPLE() in it saw. */
#define PE_GAME_SAMPLES 3
void pe_game_sample(const char *path, struct pe_sample samples[PE_GAME_SAMPLES]);

#endif
