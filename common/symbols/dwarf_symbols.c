/*
 * This walks each compilation unit once for all of its addresses. libdw's dwarf_addrdie() needs
 * .debug_aranges, which clang does not write, and dwarf_getscopes() walks once for each address.
 */
#include "common/symbols/dwarf_symbols.h"

#include <dwarf.h>
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/symbols/dwarf_names.h"

/* How deep scopes may nest. */
#define MAX_DEPTH 1000

/* A function and the inlined calls within it that cover one address, outermost first. */
struct scopes {
    Dwarf_Die unit;
    Dwarf_Die *dies;
    size_t count;
};

struct walk {
    const struct symbol_request *request;
    uint64_t code_start;
    Dwarf_Die unit;
    struct scopes *scopes; /* for each address */
};

static void push_scope(struct walk *walk, size_t index, Dwarf_Die *die)
{
    struct scopes *scopes = &walk->scopes[index];
    /* A function that is defined within another, such as a lambda, is not called from there. */
    if (dwarf_tag(die) == DW_TAG_subprogram)
        scopes->count = 0;
    else if (scopes->count == 0)
        return;
    scopes->unit = walk->unit;
    scopes->dies = array_grow(scopes->dies, scopes->count, sizeof *die);
    scopes->dies[scopes->count++] = *die;
}

/* Returns 1 if the DIE covers any address, 0 or -EBADMSG. With `push`, it becomes their scope. */
static int match_ranges(struct walk *walk, Dwarf_Die *die, bool push)
{
    const struct symbol_request *request = walk->request;
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    bool any = false;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
        /* The linker moves the ranges of the code that it discards to address 0 or 1. */
        if (start < walk->code_start)
            continue;
        for (size_t i = symbol_request_find(request, start);
             i < request->count && request->addresses[i] < end; i++) {
            any = true;
            if (push)
                push_scope(walk, i, die);
        }
    }
    return next < 0 ? -EBADMSG : any;
}

static int walk_children(struct walk *walk, Dwarf_Die *parent, unsigned depth)
{
    if (depth > MAX_DEPTH)
        return -EBADMSG;
    Dwarf_Die die;
    int status = dwarf_child(parent, &die);
    for (; status == 0; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_code && match_ranges(walk, &die, true) < 0) ||
            walk_children(walk, &die, depth + 1) != 0)
            return -EBADMSG;
    }
    return status < 0 ? -EBADMSG : 0;
}

static int walk_units(struct walk *walk, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    int status;
    while ((status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split)) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        int covers = match_ranges(walk, &die, false);
        if (covers < 0)
            return -EBADMSG;
        /* With -gsplit-dwarf the functions are in a .dwo file, which libdw may not have found. */
        walk->unit = die;
        if (covers && (type == DW_UT_compile || split.addr) &&
            walk_children(walk, type == DW_UT_compile ? &die : &split, 0) != 0)
            return -EBADMSG;
    }
    return status < 0 ? -EBADMSG : 0;
}

static unsigned number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (unsigned)value : 0;
}

struct position {
    const char *file;
    unsigned line;
};

static struct position position_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct position){0};
    return (struct position){dwarf_linesrc(row, NULL, NULL), (unsigned)line};
}

static struct position position_of_call(Dwarf_Die *inlined)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (!dwarf_hasattr(inlined, DW_AT_call_file) || !dwarf_diecu(inlined, &unit, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct position){0};
    return (struct position){
        dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL),
        number_attribute(inlined, DW_AT_call_line)};
}

static void add_location(struct symbol *symbol, const char *function, struct position position,
                         Dwarf_Die *unit)
{
    const char *folder = die_text(unit, DW_AT_comp_dir);
    char *path = position.file && *position.file != '/' && folder && *folder == '/'
                     ? xprintf("%s/%s", folder, position.file)
                     : NULL;
    symbol_add(symbol, function, path ? path : position.file, position.file ? position.line : 0);
    free(path);
}

static int describe(struct die_names *names, struct scopes *scopes, uint64_t address,
                    const struct table_function *function, struct symbol *symbol)
{
    if (function->name && dwarf_haspc(&scopes->dies[0], function->start) != 1)
        return -EBADMSG;
    struct position position = position_at(&scopes->unit, address);
    for (size_t i = scopes->count; i-- > 0;) {
        char *name = die_function_name(names, &scopes->dies[i]);
        /* What a compiler generates, such as a thunk, may have no name. */
        if (!name && i == 0 && function->name)
            name = function_of_symbol(function->name);
        if (!name) {
            symbol_free(symbol);
            return 0;
        }
        add_location(symbol, name, position, &scopes->unit);
        free(name);
        position = position_of_call(&scopes->dies[i]);
    }
    return 0;
}

static bool holds_strings(const char *section)
{
    static const char *const names[] = {".debug_str", ".debug_line_str", ".zdebug_str",
                                        ".zdebug_line_str"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(section, names[i]))
            return true;
    return false;
}

/* libdw 0.188 reads past the end of a section of strings whose last one has no NUL. */
static bool strings_are_terminated(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr info;
        const char *name =
            gelf_getshdr(section, &info) ? elf_strptr(elf, names, info.sh_name) : NULL;
        if (!name || !holds_strings(name))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

int dwarf_find_symbols(Dwarf *dwarf, uint64_t code_start, const struct table_function *functions,
                       const struct symbol_request *request)
{
    if (!strings_are_terminated(dwarf))
        return -EBADMSG;
    struct walk walk = {
        .request = request,
        .code_start = code_start,
        .scopes = xcalloc(request->count, sizeof *walk.scopes),
    };
    struct die_names names = {0};
    int error = walk_units(&walk, dwarf);
    for (size_t i = 0; i < request->count; i++) {
        if (!error && walk.scopes[i].count > 0)
            error = describe(&names, &walk.scopes[i], request->addresses[i], &functions[i],
                             &request->symbols[i]);
        free(walk.scopes[i].dies);
    }
    die_names_free(&names);
    free(walk.scopes);
    return error;
}
