/* Any text as modules and a stack, and as a process's regions. What is accepted can be written. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/stack.h"
#include "daemon/procfs/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size), *rest = text;
    struct stack_modules modules;
    struct stack stack;
    struct stack_texts texts;
    if (stack_modules_decode(strsep(&rest, "\n"), &modules) == 0 &&
        stack_decode(strsep(&rest, "\n"), &modules, &stack) == 0) {
        stack_encode(&stack, NULL, &texts);
        assert(!*texts.stack || (stack_modules_decode(texts.modules, &modules) == 0 &&
                                 stack_decode(texts.stack, &modules, &stack) == 0));
    }
    struct maps maps;
    maps_parse(&maps, rest);
    maps_find(&maps, size);
    maps_free(&maps);
    free(text);
    return 0;
}
