/*
 * Measures the back end that it was built with, and prints "NAME VALUE" lines for the benchmark.
 *
 *     zone_cost launch PROGRAM MODE   notes the time, and becomes PROGRAM TIME MODE
 *     zone_cost TIME MODE             MODE is "plain", "connected" (to a Tracy viewer) or "long"
 */
#include <arpa/inet.h>
#include <hiccup_profile.h>
#include <inttypes.h>
#include <link.h>
#include <net/if.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#ifndef HICCUP_PROFILE
#define HICCUP_DISABLE
#endif
#include <hiccup.h>

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/support/profile/lttng_zone.h"
#endif

#define THREADS 8
#define ZONES_A_THREAD 100000
#define ZONES_A_FRAME 2000
#define HOT_FRAMES 250
#define MARKS_A_BATCH 250
#define COLD_CALLS 41
#define EVICTION_BYTES (64u << 20)
#define LONG_ZONES 100000000

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#ifdef HICCUP_PROFILE_TRACY
void zone(void);
#else
__attribute__((noinline)) static void zone(void)
{
#ifdef WITH_LTTNG
    lttng_ust_tracepoint(zone, begin, 1);
    lttng_ust_tracepoint(zone, end);
#else
    HICCUP_PROFILE_SCOPE("zone");
#endif
    __asm__ volatile("");
}
#endif

static void zones(long count)
{
    while (count--)
        zone();
}

static long status(const char *field)
{
    char line[256];
    long value = -1;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, field, strlen(field)))
            value = strtol(line + strlen(field), NULL, 10);
    if (file)
        fclose(file);
    return value;
}

static pthread_barrier_t barrier;

static void *work(void *unused)
{
    zones(ZONES_A_THREAD);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void measure_memory(void)
{
    pthread_t threads[THREADS - 1];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS - 1; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    zones(ZONES_A_THREAD);
    pthread_barrier_wait(&barrier);
    printf("memory %ld\nthreads %ld\n", status("VmRSS:"), status("Threads:"));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS - 1; i++)
        pthread_join(threads[i], NULL);
}

/* The process's time is taken between two rests, so that it has all work left to other threads. */
static void measure_hot(void)
{
    usleep(100000);
    int64_t process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    int64_t thread_ns = 0;
    for (int frame = 0; frame < HOT_FRAMES; frame++) {
        thread_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        zones(ZONES_A_FRAME);
        thread_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
        usleep(1000);
    }
    usleep(100000);
    process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - process_ns;
    printf("hot %f\nprocess %f\n", (double)thread_ns / (HOT_FRAMES * ZONES_A_FRAME),
           (double)process_ns / (HOT_FRAMES * ZONES_A_FRAME));
}

/* For LTTng, a single tracepoint. */
__attribute__((noinline)) static void frame_mark(void)
{
#ifdef WITH_LTTNG
    lttng_ust_tracepoint(zone, end);
#else
    HICCUP_PROFILE_FRAME("frame");
#endif
    __asm__ volatile("");
}

static void measure_frame_mark(void)
{
    int64_t thread_ns = 0;
    for (int batch = 0; batch < HOT_FRAMES; batch++) {
        thread_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < MARKS_A_BATCH; i++)
            frame_mark();
        thread_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
        usleep(1000);
    }
    printf("mark %f\n", (double)thread_ns / (HOT_FRAMES * MARKS_A_BATCH));
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median of single calls, each after the game's own work has swept the caches. */
static void measure_cold(const char *name, void (*call)(void))
{
    static volatile char sweep[EVICTION_BYTES];
    int64_t times_ns[COLD_CALLS];
    for (int i = 0; i < COLD_CALLS; i++) {
        for (size_t at = 0; at < EVICTION_BYTES; at += 64)
            sweep[at]++;
        clock_ns(CLOCK_MONOTONIC);
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        call();
        times_ns[i] = clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    qsort(times_ns, COLD_CALLS, sizeof *times_ns, ascending);
    printf("%s %" PRId64 "\n", name, times_ns[COLD_CALLS / 2]);
}

static int add_library(struct dl_phdr_info *library, size_t size, void *bytes)
{
    (void)size;
    const char *name = strrchr(library->dlpi_name, '/');
    if (name && (strstr(name, "hiccup") || strstr(name, "Tracy") || strstr(name, "lttng")))
        for (int i = 0; i < library->dlpi_phnum; i++)
            if (library->dlpi_phdr[i].p_type == PT_LOAD)
                *(size_t *)bytes += library->dlpi_phdr[i].p_filesz;
    return 0;
}

#ifdef HICCUP_PROFILE_TRACY
/*
 * Stands in for the viewer, in a process of its own: it says hello, and then discards everything.
 */
_Noreturn static void drain_tracy(uint32_t protocol)
{
    static char bytes[1 << 16] = "TracyPrf";
    memcpy(bytes + 8, &protocol, sizeof protocol);
    struct sockaddr_in address = {AF_INET, htons(8086), {htonl(INADDR_LOOPBACK)}, {0}};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    while (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        usleep(10000);
    if (write(fd, bytes, 12) == 12)
        while (read(fd, bytes, sizeof bytes) > 0)
            continue;
    _exit(0);
}

/* The benchmark gives each run a network of its own, whose loopback is down. */
static bool connect_viewer(void)
{
    const uint32_t protocol_of_tracy_0_13 = 76;
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    if (ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &loopback) != 0)
        return false;
    if (fork() == 0)
        drain_tracy(protocol_of_tracy_0_13);
    for (int i = 0; i < 300 && !___tracy_connected(); i++)
        usleep(10000);
    return ___tracy_connected();
}
#else
static bool connect_viewer(void)
{
    return false;
}
#endif

int main(int argc, char **argv)
{
    if (argc == 4) {
        char time[24];
        snprintf(time, sizeof time, "%" PRId64, clock_ns(CLOCK_MONOTONIC));
        execl(argv[2], argv[2], time, argv[3], NULL);
    }
    if (argc != 3 || hiccup_init("zone-cost", "1") != 0)
        return 2;
    zone();
    printf("start %f\n", (double)(clock_ns(CLOCK_MONOTONIC) - strtoll(argv[1], NULL, 10)) / 1e6);
#ifdef WITH_LTTNG
    if (!lttng_ust_tracepoint_enabled(zone, begin))
        return 3;
#endif
    if (!strcmp(argv[2], "connected") && !connect_viewer())
        return 3;

    measure_memory();
    if (!strcmp(argv[2], "long")) {
        long before = status("VmRSS:");
        zones(LONG_ZONES);
        printf("growth %ld\n", status("VmRSS:") - before);
    } else {
        measure_hot();
        measure_frame_mark();
        measure_cold("cold", zone);
        measure_cold("cold_mark", frame_mark);
    }
    size_t bytes = 0;
    dl_iterate_phdr(add_library, &bytes);
    printf("library %zu\n", bytes);
    /* A connected Tracy would wait for the viewer to say goodbye. */
    fflush(stdout);
    _exit(0);
}
