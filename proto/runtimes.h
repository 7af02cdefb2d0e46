/* Runtimes that host a game, such as Mono or Python, and which of their arguments is the game. */
#ifndef PROTO_RUNTIMES_H
#define PROTO_RUNTIMES_H

#include <string.h>
#include <strings.h>

/* `arguments` is as in /proc/PID/cmdline, and ends with a NUL. NULL for any other program. */
static inline const char *proto_hosted_file(const char *arguments, size_t size)
{
    static const struct {
        char prefix[8];
        char suffix[8];
    } runtimes[] = {
        {"wine", ".exe"}, {"mono", ".exe"},  {"dotnet", ".dll"},
        {"java", ".jar"}, {"python", ".py"}, {"love", ".love"},
    };
    const char *slash = strrchr(arguments, '/'), *program = slash ? slash + 1 : arguments;
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        if (strncmp(program, runtimes[i].prefix, strlen(runtimes[i].prefix)) != 0)
            continue;
        size_t suffix = strlen(runtimes[i].suffix);
        for (const char *at = arguments; at < arguments + size; at += strlen(at) + 1)
            if (strlen(at) > suffix && !strcasecmp(at + strlen(at) - suffix, runtimes[i].suffix))
                return at;
    }
    return NULL;
}

#endif
