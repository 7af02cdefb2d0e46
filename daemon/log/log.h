/*
 * The daemon's log: one line for each message on stderr, with a priority prefix under journald.
 * Safe from any thread and for any text. Each call site logs at most LOG_BURST lines a minute, and
 * its next line says how many were suppressed.
 */
#ifndef DAEMON_LOG_LOG_H
#define DAEMON_LOG_LOG_H

#include "common/base/base.h"

#define LOG_BURST 20

struct log_site {
    uint64_t since_ns;
    unsigned lines;
};

PRINTF_LIKE(3, 4) void log_write(struct log_site *site, int priority, const char *format, ...);

#define LOG_AT(priority, ...)                     \
    do {                                          \
        static struct log_site site_;             \
        log_write(&site_, priority, __VA_ARGS__); \
    } while (0)

/* The priorities of syslog. */
#define log_error(...) LOG_AT(3, __VA_ARGS__)
#define log_warning(...) LOG_AT(4, __VA_ARGS__)
#define log_info(...) LOG_AT(6, __VA_ARGS__)

#endif
