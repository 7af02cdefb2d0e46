#include "common/symbols/dwarf_names.h"

#include <dwarf.h>
#include <search.h>
#include <stdlib.h>

#include "common/base/base.h"
#include "common/symbols/demangle.h"

/* The most links to follow from a DIE to its declaration. Only damaged DWARF has more. */
#define MAX_LINKS 16

struct known_name {
    uintptr_t declaration;
    char *name;
};

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

/* The DIE that stands within the function's namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die target;
    for (unsigned depth = 0; depth < MAX_LINKS; depth++, die = target)
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &target))
            break;
    return die;
}

/* What a scope adds to the names within it, or NULL. The caller frees it. */
static char *qualifier_of(struct die_names *names, Dwarf_Die *scope)
{
    const char *name = die_text(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return xstrdup(name ? name : "(anonymous namespace)");
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return xstrdup(name ? name : "{unnamed type}");
    case DW_TAG_subprogram:
        return die_function_name(names, scope);
    default:
        return NULL;
    }
}

static char *qualify(struct die_names *names, Dwarf_Die *declaration, const char *own)
{
    char *name = xstrdup(own);
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(declaration, &scopes);
    for (int i = 1; i < count; i++) {
        char *qualifier = qualifier_of(names, &scopes[i]);
        if (!qualifier)
            continue;
        char *longer = xprintf("%s::%s", qualifier, name);
        free(qualifier);
        free(name);
        name = longer;
        /* A function's name is qualified already. */
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram)
            break;
    }
    if (count > 0)
        free(scopes);
    return name;
}

static int by_declaration(const void *a, const void *b)
{
    const struct known_name *x = a, *y = b;
    return (x->declaration > y->declaration) - (x->declaration < y->declaration);
}

/* GCC gives no mangled name to a C++ function with internal linkage, such as a lambda. */
static char *qualified_name(struct die_names *names, Dwarf_Die *die)
{
    const char *own = die_text(die, DW_AT_name);
    if (!own || !*own)
        return NULL;
    Dwarf_Die declaration = declaration_of(*die);
    struct known_name key = {.declaration = (uintptr_t)declaration.addr};
    struct known_name **found = tfind(&key, &names->tree, by_declaration);
    if (found)
        return xstrdup((*found)->name);

    struct known_name *known = xcalloc(1, sizeof *known);
    *known = (struct known_name){key.declaration, qualify(names, &declaration, own)};
    if (!tsearch(known, &names->tree, by_declaration))
        abort();
    return xstrdup(known->name);
}

char *die_function_name(struct die_names *names, Dwarf_Die *die)
{
    const char *mangled = die_text(die, DW_AT_linkage_name);
    if (!mangled)
        mangled = die_text(die, DW_AT_MIPS_linkage_name);
    char *name = mangled ? demangle(mangled) : NULL;
    return name ? name : qualified_name(names, die);
}

static void free_known(void *item)
{
    free(((struct known_name *)item)->name);
    free(item);
}

void die_names_free(struct die_names *names)
{
    tdestroy(names->tree, free_known);
    names->tree = NULL;
}
