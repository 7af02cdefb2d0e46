#include "client/layer/name.h"

#include <strings.h>

#include "proto/runtimes.h"
#include "proto/text.h"

struct word {
    const char *start;
    size_t length;
};

/* Strips Unix and Windows folders, and the options that some programs join to argv[0]. */
static struct word file_name(const char *argument)
{
    const char *options = strstr(argument, " --"), *start = argument;
    const char *end = options ? options : argument + strlen(argument);
    for (const char *at = argument; at < end; at++)
        if (*at == '/' || *at == '\\')
            start = at + 1;
    return (struct word){start, (size_t)(end - start)};
}

static bool drop_suffix(struct word *word, const char *suffix)
{
    size_t length = strlen(suffix);
    if (word->length <= length ||
        strncasecmp(word->start + word->length - length, suffix, length) != 0)
        return false;
    word->length -= length;
    return true;
}

static struct word find_name(const char *arguments, size_t size)
{
    /* Once a program has started, Wine sets argv[0] to that program's path. */
    struct word program = file_name(arguments);
    if (drop_suffix(&program, ".exe"))
        return program;
    for (size_t i = 0; i < sizeof proto_runtimes / sizeof *proto_runtimes; i++) {
        if (strncmp(program.start, proto_runtimes[i].prefix, strlen(proto_runtimes[i].prefix)) != 0)
            continue;
        for (const char *at = arguments; at < arguments + size; at += strlen(at) + 1) {
            struct word hosted = file_name(at);
            if (drop_suffix(&hosted, proto_runtimes[i].suffix))
                return hosted;
        }
    }
    return program;
}

void name_from_arguments(const char *arguments, size_t size, char out[PROTO_NAME_SIZE])
{
    struct word name = size ? find_name(arguments, size) : (struct word){0};
    if (!name.length)
        name = file_name("unknown");
    if (name.length >= PROTO_NAME_SIZE)
        name.length = proto_text_fit(name.start, PROTO_NAME_SIZE);
    memcpy(out, name.start, name.length);
    out[name.length] = '\0';
}
