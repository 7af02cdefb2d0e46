/* Stops a thread at a chosen instruction of a call, to show what other threads can do meanwhile. */
#ifndef TESTS_SUPPORT_FREEZER_H
#define TESTS_SUPPORT_FREEZER_H

#include "tests/support/test.h"

/* Skips the test except on x86-64, and under a sanitizer, whose own locks would be frozen. */
void freezer_prepare(void);

/* Returns once a new thread stands still `steps` instructions into `call`, or just after it. */
void freeze(void (*call)(void), unsigned steps);

/* Lets the call finish, and returns whether it had been frozen before its end. */
bool thaw(void);

/* The `steps` of the last freeze(). */
unsigned frozen_steps(void);

/* Check's assertions each write to a file, which is too slow for a loop over every instruction. */
#define EXPECT(condition)  \
    ((condition) ? (void)0 \
                 : test_fail("line %d, at step %u: not %s", __LINE__, frozen_steps(), #condition))

#endif
