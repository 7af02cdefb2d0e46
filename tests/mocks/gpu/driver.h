/* What the two halves of the mock driver share. */
#ifndef TESTS_MOCKS_GPU_DRIVER_H
#define TESTS_MOCKS_GPU_DRIVER_H

#include "tests/mocks/gpu/mock_gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define STATISTICS 6
#define OBJECT(type, handle) ((struct type *)(handle))

struct query {
    enum {
        NEVER_RESET,
        RESET,
        WRITTEN
    } state;
    uint64_t barriers_before; /* its result is available only after the next one */
    uint64_t values[STATISTICS];
};

struct query_pool {
    uint32_t count;
    uint32_t value_count;
    struct query queries[];
};

struct block {
    size_t size;
    char *bytes; /* of a buffer: its memory's */
};

/* A table of these ends with an empty one. */
struct mock_function {
    const char *name;
    PFN_vkVoidFunction function;
};
#define ALIAS(name, function)                      \
    {                                              \
        "vk" #name, (PFN_vkVoidFunction)(function) \
    }
#define ENTRY(name) ALIAS(name, name)

extern const struct mock_function mock_command_table[];

#endif
