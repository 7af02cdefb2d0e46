/*
 * A service's log: one line for each message, with a priority prefix if stderr is the journal.
 * Safe from any thread and for any text. Each call site logs at most LOG_BURST lines a minute, and
 * its next line says how many were suppressed.
 *
 * This makes the lines. The program prints them, in a log_sink() that its own log.h declares.
 */
#ifndef COMMON_LOG_LOG_H
#define COMMON_LOG_LOG_H

#include "common/base/base.h"

#define LOG_BURST 20

struct log_site {
    uint64_t since_ns;
    unsigned lines;
};

/* Returns the line with its newline, which the caller frees, or NULL if it is suppressed. */
PRINTF_LIKE(3, 4) char *log_line(struct log_site *site, int priority, const char *format, ...);

#define LOG_AT(priority, ...)                              \
    do {                                                   \
        static struct log_site site_;                      \
        log_sink(log_line(&site_, priority, __VA_ARGS__)); \
    } while (0)

/* The priorities of syslog. */
#define log_error(...) LOG_AT(3, __VA_ARGS__)
#define log_warning(...) LOG_AT(4, __VA_ARGS__)
#define log_info(...) LOG_AT(6, __VA_ARGS__)

#endif
