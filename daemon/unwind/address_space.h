/*
 * A process's modules, and the walk up a stack through them. It is opened for one overdue frame and
 * then closed, so no file of the game's stays open, and nothing is remembered that could go stale.
 */
#ifndef DAEMON_UNWIND_ADDRESS_SPACE_H
#define DAEMON_UNWIND_ADDRESS_SPACE_H

#include "daemon/procfs/maps.h"
#include "daemon/unwind/module_format.h"

#define ADDRESS_SPACE_MAX_MODULES 64

struct module {
    struct stack_module identity; /* the caller sets `of_game` */
    char *path;                   /* as the process sees it */
    uint64_t inode;
    void *image;
    size_t image_bytes;
    const struct module_format *format; /* NULL if the file cannot be read */
    void *tables;
};

struct address_space {
    pid_t pid;
    const struct architecture *architecture;
    int memory_fd; /* /proc/PID/mem, for the vdso of a 32-bit game; -1 for none */

    struct maps maps;
    uint64_t maps_read_ns;
    int maps_error;
    bool under_wine;
    bool replaced; /* other code has taken some code's address, so earlier walks may be wrong */
    size_t module_count;
    struct module modules[ADDRESS_SPACE_MAX_MODULES];
};

/* The architecture of a process's executable. NULL if it cannot be read, or is none of ours. */
const struct architecture *architecture_of_process(pid_t pid);

/* Reads the process's regions again. If that fails, it keeps the old ones. */
void address_space_refresh(struct address_space *space);

/* Closes the modules, which ends the life of all frames. The first three members stay. */
void address_space_close(struct address_space *space);

/* The region of an address. A miss reads the regions again, unless they are fresh. */
const struct region *address_space_find(struct address_space *space, uint64_t address);

/*
 * The module of an address, and the address's offset as its format takes it. NULL for code in no
 * file, and in a file that cannot be read.
 */
const struct module *address_space_find_module(struct address_space *space, uint64_t address,
                                               uint64_t *offset);

/* Walks as far as the unwind tables and the snapshot reach. It never guesses a caller. */
void address_space_unwind(struct address_space *space, struct snapshot *snapshot,
                          struct stack *out);

#endif
