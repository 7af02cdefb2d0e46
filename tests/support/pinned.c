#include "tests/support/pinned.h"

#include <stdarg.h>

#include "tests/support/rig.h"

#define PINNED "pinned.txt"

/* The scripts get the source tree as $0, and the file of pinned lines as $1. */
#define BASH(script, ...)                                                                \
    RUN_OK("bash", "-euo", "pipefail", "-c", test_printf("export LC_ALL=C; %s", script), \
           SOURCE_DIR, sandbox_path(PINNED), __VA_ARGS__)

void pin(const char *format, ...)
{
    FILE *file = fopen(sandbox_path(PINNED), "ae");
    if (!file)
        test_fail("cannot write " PINNED);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

void pin_output(const char *script)
{
    BASH(test_printf("exec >>\"$1\"; cd \"$0\"; %s", script), NULL);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the answer
static void print_json(FILE *out, const char *path, json_t *value)
{
    fprintf(out, "%s %s\n", path, type_name(value));
    const char *name;
    size_t index;
    json_t *member;
    json_object_foreach (value, name, member)
        print_json(out, test_printf("%s.%s", path, name), member);
    json_array_foreach (value, index, member)
        print_json(out, test_printf("%s[]", path), member);
}

void pin_json(const char *path, const json_t *value)
{
    FILE *file = fopen(sandbox_path(PINNED), "ae");
    if (!file)
        test_fail("cannot write " PINNED);
    print_json(file, path, (json_t *)value);
    fclose(file);
}

void unpin(const char *pattern)
{
    BASH("sed -Ei \"\\%$2%d\" \"$1\"", pattern);
}

void assert_pinned(const char *list, const char *prefix)
{
    const char *changes =
        BASH("sed -n \"\\%^$3%p\" \"$2\" | sed '\\%^//%d; /^$/d' | sort -u >listed.txt; "
             "sort -u \"$1\" | comm -3 listed.txt - | sed 's/^\\t/not listed: /; t; s/^/gone: /'",
             test_printf(LISTS_DIR "%s", list), prefix);
    if (*changes)
        test_fail("%s no longer holds. A new line must be added to it, and none may go.\n%.6000s",
                  list, changes);
    unlink(sandbox_path(PINNED));
}

void assert_members_listed(const char *list, const char *sources)
{
    const char *unlisted =
        BASH("cd \"$0\"; grep -ohE 'json_(add[a-z_]*|child)\\([^,\"]*, \"\\w+\"' $3 | "
             "cut -d '\"' -f 2 | sort -u | while read -r name; do "
             "grep -qE \"\\.$name[ .[]\" \"$2\" || echo \"$name\"; done",
             test_printf(LISTS_DIR "%s", list), sources);
    if (*unlisted)
        test_fail("%s lacks these members:\n%s", list, unlisted);
}
