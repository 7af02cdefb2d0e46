/*
 * For programs that the tests of symbols compile in many ways. SAMPLE() prints "NAME LINE STACK",
 * where STACK is the caller's, as `hiccup_stack` has it, with the program as module 0.
 */
#ifndef TESTS_SUPPORT_SAMPLED_SAMPLE_H
#define TESTS_SUPPORT_SAMPLED_SAMPLE_H

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <unwind.h>

#define INLINED inline __attribute__((always_inline))
#define NOT_INLINED __attribute__((noinline))

/* Keeps the call before it from becoming a jump. */
#define BARRIER() __asm__ volatile("" ::: "memory")

#define SAMPLE(name)                  \
    do {                              \
        print_sample(name, __LINE__); \
        BARRIER();                    \
    } while (0)

static NOT_INLINED void print_sample(const char *name, int line)
{
    void *returns[32];
    int count = backtrace(returns, 32);
    Dl_info program, module;
    dladdr(returns[0], &program);
    printf("%s %d", name, line);
    for (int i = 1;
         i < count && dladdr(returns[i], &module) && module.dli_fbase == program.dli_fbase; i++) {
        char *start = (char *)_Unwind_FindEnclosingFunction(returns[i]);
        printf(" 0:%tx+%tx", start - (char *)program.dli_fbase, (char *)returns[i] - 1 - start);
    }
    putchar('\n');
}

#endif
