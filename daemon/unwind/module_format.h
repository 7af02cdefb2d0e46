/* A kind of executable file, and how to walk out of the functions in one. */
#ifndef DAEMON_UNWIND_MODULE_FORMAT_H
#define DAEMON_UNWIND_MODULE_FORMAT_H

#include "common/events/stack.h"
#include "daemon/unwind/snapshot.h"

/* Where a walk up a stack has got to. */
struct cursor {
    struct registers registers;
    bool interrupted; /* pc is the next instruction to run, rather than a return address */
};

/*
 * The file's bytes are the game's to choose. Addresses are as in common/events/stack.h. An offset
 * counts from the start of an ELF file, and from the start of a PE file's loaded image.
 */
struct module_format {
    /*
     * Returns the file's tables and sets its id, or NULL. `image` must outlive the tables. Its
     * first page is a private copy, which this may change.
     */
    void *(*open)(char *image, size_t size, struct stack_module *module);
    void (*close)(void *tables);

    /* The address of the code at that offset. */
    bool (*address_of)(void *tables, uint64_t offset, uint64_t *address);

    /* Reads as many of the bytes as there are. False if there are none. */
    bool (*read_code)(void *tables, uint64_t offset, void *out, size_t size);

    /*
     * Sets `frame->function` if the tables cover `frame->address`, and moves the cursor to the
     * caller. Returns false if there is no caller, or if finding it would take a guess.
     */
    bool (*step)(void *tables, struct stack_frame *frame, struct snapshot *snapshot,
                 struct cursor *cursor);
};

extern const struct module_format elf_format, pe_format;

#endif
