#include "daemon/deliver/names.h"

#include <stdlib.h>
#include <string.h>

void names_add(struct names *names, const char *name)
{
    names->items = xreallocarray(names->items, names->count + 2, sizeof *names->items);
    names->items[names->count++] = xstrdup(name);
    names->items[names->count] = NULL;
}

void names_remove_one(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!strcmp(names->items[i], name)) {
            free(names->items[i]);
            names->items[i] = names->items[--names->count];
            names->items[names->count] = NULL;
            return;
        }
    }
}

void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}
