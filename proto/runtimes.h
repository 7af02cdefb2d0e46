/* Runtimes that host a game, and the suffix that marks the game among their arguments. */
#ifndef PROTO_RUNTIMES_H
#define PROTO_RUNTIMES_H

static const struct {
    char prefix[8];
    char suffix[8];
} proto_runtimes[] = {
    {"wine", ".exe"}, {"mono", ".exe"},  {"dotnet", ".dll"},
    {"java", ".jar"}, {"python", ".py"}, {"love", ".love"},
};

#endif
