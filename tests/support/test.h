/*
 * What every test file includes. It defines add_tests(); main() is in the support archive.
 *
 * Each test runs in a process and a process group of its own, with a new folder as its working
 * directory. HOME, the XDG folders and HICCUP_SOCKET point into that folder, and no proxy is set.
 */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/base.h"

#define HICCUPD BUILD_DIR "/bin/hiccupd"
#define HICCUP BUILD_DIR "/bin/hiccup"
#define SHARED_DIR SOURCE_DIR "/../shared"

#define MS(ms) ((uint64_t)((ms)*1e6 + 0.5))

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(COVERAGE)
#define SANITIZED true
#else
#define SANITIZED false
#endif

/* `make test` runs the first case, and `make soak` the second, whose tests may take minutes. */
void add_tests(TCase *quick, TCase *soak);

/* Ends the test as skipped. */
_Noreturn void test_skip(const char *reason);

/* Skips the test unless that program is on PATH, or that file exists. */
void test_needs_program(const char *name);
void test_needs_file(const char *path);

/* Skips the test under a sanitizer or coverage, to which it would show nothing new. */
void test_needs_plain_build(void);

/* Makes the folder and the environment, for a benchmark. Tests get them by themselves. */
void sandbox_enter(void);

/* The absolute path of a file in the folder. */
const char *sandbox_path(const char *name);

/* Keeps `memory` for the rest of the test, so that nobody need free it. */
void *test_keep(void *memory);
#define test_printf(...) ((const char *)test_keep(xprintf(__VA_ARGS__)))

void test_write_file(const char *path, const char *text);
/* "" if there is no such file. */
const char *test_read_file(const char *path);

/* Seeded: the same numbers on every machine. */
uint64_t test_random(uint64_t *seed);
uint64_t test_random_below(uint64_t *seed, uint64_t limit);

/* Fails the test, or outside one ends the program: for support code that benchmarks use too. */
PRINTF_LIKE(1, 2) _Noreturn void test_fail(const char *format, ...);

/* Generous, because it only ends a test that is failing anyway. */
#define PATIENCE_S 60

#define WAIT_UNTIL(condition)                                                                     \
    for (uint64_t deadline_ = monotonic_ns() + PATIENCE_S * NS_PER_S; !(condition); usleep(5000)) \
        if (monotonic_ns() > deadline_)                                                           \
    test_fail("%s:%d: gave up waiting until %s", __FILE__, __LINE__, #condition)

void assert_contains_at(const char *file, int line, const char *text, const char *part, bool want);
#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part, true)
#define assert_lacks(text, part) assert_contains_at(__FILE__, __LINE__, text, part, false)

#endif
