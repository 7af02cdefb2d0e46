#include "server/metrics/process.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "common/base/files.h"

void process_mark_start(struct counters *counters)
{
    counters_set(counters, GAUGE_BUILD, LABELS(HICCUP_BUILD_VERSION), 1);
    counters_set(counters, GAUGE_START_TIME, NULL, (double)unix_ms() / 1e3);
    counters_set(counters, GAUGE_WRITE_FAILURE_TIME, NULL, 0);
}

/* The second number in that file is the resident pages. */
static void measure_memory(struct counters *counters)
{
    char line[256];
    file_peek(line, sizeof line, "/proc/self/statm");
    const char *second = strchr(line, ' ');
    if (second)
        counters_set(counters, GAUGE_RESIDENT_BYTES, NULL, strtod(second, NULL) * getpagesize());
}

static void measure_descriptors(struct counters *counters)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        counters_set(counters, GAUGE_MAX_FILES, NULL, (double)limit.rlim_cur);
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    double count = -1; /* for the folder's own */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    counters_set(counters, GAUGE_OPEN_FILES, NULL, count);
}

void process_measure(struct counters *counters, const struct settings *settings)
{
    struct timespec cpu;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu) == 0)
        counters_set(counters, COUNTER_CPU_TIME, NULL,
                     (double)cpu.tv_sec + (double)cpu.tv_nsec / NS_PER_S);
    struct statvfs disk;
    if (statvfs(settings->data_dir, &disk) == 0)
        counters_set(counters, GAUGE_FREE_BYTES, NULL,
                     (double)disk.f_bavail * (double)disk.f_frsize);
    measure_memory(counters);
    measure_descriptors(counters);
}
