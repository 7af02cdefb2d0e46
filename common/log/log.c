#include "common/log/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"

static bool writes_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    char ours[48];
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return !strcmp(stream, ours);
}

/* Returns false to suppress the line. `left_out` gets the number suppressed before it. */
static bool admit(struct log_site *site, unsigned *left_out)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint64_t now_ns = monotonic_ns();
    *left_out = 0;
    if (!site->lines || now_ns - site->since_ns >= 60 * NS_PER_S) {
        *left_out = site->lines > LOG_BURST ? site->lines - LOG_BURST : 0;
        *site = (struct log_site){.since_ns = now_ns};
    }
    bool admitted = ++site->lines <= LOG_BURST;
    pthread_mutex_unlock(&lock);
    return admitted;
}

char *log_line(struct log_site *site, int priority, const char *format, ...)
{
    unsigned left_out;
    if (!admit(site, &left_out))
        return NULL;

    char message[1024], prefix[32], suffix[48] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const char *level = priority == 3 ? "error: " : priority == 4 ? "warning: " : "";
    if (writes_to_journal())
        snprintf(prefix, sizeof prefix, "<%d>", priority);
    else
        snprintf(prefix, sizeof prefix, "%.16s: %s", program_invocation_short_name, level);
    if (left_out)
        snprintf(suffix, sizeof suffix, " (after %u more like it)", left_out);
    char *printable = text_printable(message);
    char *line = xprintf("%s%s%s\n", prefix, printable, suffix);
    free(printable);
    return line;
}
