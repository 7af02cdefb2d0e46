/*
 * Call stacks as events carry them: addresses in modules, without function names or folders.
 *
 * `hiccup_modules` lists executables and libraries as OWNER:ID_KIND:ID:NAME, with ";" between them:
 *
 *     game:elf:8f2c…41:doom;system:elf:93ac…d0:libc.so.6
 *
 * OWNER is "game" or "system". ID_KIND is "elf" for a GNU build id, or "pdb" for the GUID and age
 * in a Windows module, where MinGW also puts its build id. ID is lowercase hexadecimal, and empty
 * if the module has none. NAME is a file name.
 *
 * `hiccup_stack` and `hiccup_holder_stack` list frames, innermost first, as MODULE:FUNCTION+OFFSET:
 *
 *     1:cf500+45 0:4a1e0+9c ? 0:2b70+1f3
 *
 * MODULE counts from 0 in `hiccup_modules`. FUNCTION is where the function starts according to the
 * module's unwind tables, and FUNCTION+OFFSET is the frame's address. Both are hexadecimal virtual
 * addresses of the file, as addr2line takes them; in a Windows module they count from its base. A
 * caller's address is its return address less one, so it lies within the call. Where the tables do
 * not cover an address, FUNCTION is the address.
 * "?" stands for one or more frames that are in no module, such as JIT code, or that were left out.
 * A stack may stop short of the thread's first function.
 */
#ifndef COMMON_EVENTS_STACK_H
#define COMMON_EVENTS_STACK_H

#include "common/base/base.h"

/* Of each text. Some warehouses truncate longer strings. */
#define STACK_MAX_LENGTH 512
#define STACK_MAX_FRAMES 128
#define STACK_MAX_MODULES 16
#define STACK_MODULE_NAME_SIZE 64
#define STACK_MODULE_ID_SIZE 65
#define STACK_ID_SIZE 17

enum stack_id_kind {
    STACK_ID_ELF,
    STACK_ID_PDB,
};

struct stack_module {
    enum stack_id_kind id_kind;
    bool of_game;
    char id[STACK_MODULE_ID_SIZE];
    char name[STACK_MODULE_NAME_SIZE]; /* printable UTF-8, and never empty */
};

struct stack_frame {
    const struct stack_module *module; /* NULL for "?", whose addresses are 0 */
    uint64_t function;
    uint64_t address;
};

struct stack {
    size_t count;
    struct stack_frame frames[STACK_MAX_FRAMES]; /* innermost first */
};

/*
 * Names a module after the last part of `path`, shortened and with "_" for what NAME cannot hold.
 */
void stack_module_set_name(struct stack_module *module, const char *path);

/* The fields of one event. A stack with no frame in any module is "", and so is its id. */
struct stack_texts {
    char modules[STACK_MAX_LENGTH + 1];
    char stack[STACK_MAX_LENGTH + 1];
    char holder_stack[STACK_MAX_LENGTH + 1];
    char id[STACK_ID_SIZE];
};

/*
 * `holder` may be NULL. A stack that is too long loses the middle of each run of system frames, and
 * then its outermost frames.
 *
 * The id is a hash of the game's innermost functions and of the names of the system libraries among
 * them, so it is the same for players whose systems differ.
 */
void stack_encode(const struct stack *stack, const struct stack *holder, struct stack_texts *out);

struct stack_modules {
    size_t count;
    struct stack_module modules[STACK_MAX_MODULES];
};

/*
 * These take untrusted text. They return 0, or -EINVAL with an empty `out` for NULL, "" and any
 * other text than the above. The frames point into `modules`.
 */
int stack_modules_decode(const char *text, struct stack_modules *out);
int stack_decode(const char *text, const struct stack_modules *modules, struct stack *out);

#endif
