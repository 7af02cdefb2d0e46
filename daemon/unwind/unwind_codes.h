/* Undoes a prologue by its unwind codes, which are Microsoft's counterpart to cfi.h. */
#ifndef DAEMON_UNWIND_UNWIND_CODES_H
#define DAEMON_UNWIND_UNWIND_CODES_H

#include "common/pe/pe_file.h"
#include "daemon/unwind/module_format.h"

/*
 * `next` is the address of the function's next instruction, which is not in an epilogue. Leaves the
 * stack pointer at the return address. If the function was entered by an exception or a callback
 * instead of a call, this restores the program counter too, and sets `cursor->interrupted`.
 */
bool unwind_codes_apply(const struct pe_file *file, struct pe_function function, uint32_t next,
                        struct snapshot *snapshot, struct cursor *cursor);

/* The start of the function that this entry is a part of. */
uint32_t unwind_codes_function_start(const struct pe_file *file, struct pe_function function);

/* Whether the entry starts with nothing on the stack but a return address. */
bool unwind_codes_is_entry_point(const struct pe_file *file, struct pe_function function);

#endif
