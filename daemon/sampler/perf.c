#include "daemon/sampler/perf.h"

#include <elf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES (32 * KIB)
/* Seven samples. Any user may lock 516 KiB for each core. */
#define RING_BYTES ((size_t)256 * KIB)

/* A sample lists the registers of REGISTER_MASK in perf's order. These give each one's number. */
#if defined(__x86_64__)
#define REGISTER_MASK UINT64_C(0xff01ff) /* ax bx cx dx si di bp sp ip, r8 to r15 */
#define MACHINE_64 EM_X86_64
#define MACHINE_32 EM_386
static const uint8_t numbers_64[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
static const uint8_t numbers_32[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
#define REGISTER_NUMBER(abi, i) ((abi) == PERF_SAMPLE_REGS_ABI_64 ? numbers_64 : numbers_32)[i]
#elif defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff) /* x0 to x30, sp, pc */
#define MACHINE_64 EM_AARCH64
#define MACHINE_32 EM_NONE
#define REGISTER_NUMBER(abi, i) (i)
#else
#define REGISTER_MASK UINT64_C(1)
#define MACHINE_64 EM_NONE
#define MACHINE_32 EM_NONE
#define REGISTER_NUMBER(abi, i) (i)
#endif

/* A PERF_RECORD_SAMPLE with the parts that perf_open() asks for. */
struct record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t abi;
    uint64_t registers[__builtin_popcountll(REGISTER_MASK)];
    uint64_t stack_capacity;
    uint8_t stack[STACK_BYTES];
    uint64_t stack_bytes;
};

static int open_event(struct perf_event_attr *attributes, pid_t tid)
{
    attributes->size = sizeof *attributes;
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->config = PERF_COUNT_SW_CPU_CLOCK;
    attributes->exclude_kernel = attributes->exclude_hv = true;
    long fd = syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

void perf_warm_up(void)
{
    open_event(&(struct perf_event_attr){.disabled = true}, 0);
}

static size_t mapped_bytes(void)
{
    return (size_t)getpagesize() + RING_BYTES;
}

int perf_open(struct perf *perf, pid_t pid, pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr attributes = {
        .sample_period = period_ns,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    *perf = (struct perf){.fd = -1};
    int fd = open_event(&attributes, tid);
    if (fd < 0)
        return fd;
    void *ring = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        int error = -errno;
        close(fd);
        return error;
    }
    *perf = (struct perf){fd, pid, ring, period_ns};
    return 0;
}

void perf_set_period(struct perf *perf, uint64_t period_ns)
{
    /* Setting it restarts the timer, even with the same value. */
    if (perf->fd >= 0 && period_ns != perf->period_ns &&
        ioctl(perf->fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0)
        perf->period_ns = period_ns;
}

void perf_close(struct perf *perf)
{
    if (perf->fd < 0)
        return;
    munmap(perf->ring, mapped_bytes());
    close(perf->fd);
    perf->fd = -1;
}

static void copy_from_ring(const struct perf *perf, uint64_t position, void *out, size_t size)
{
    const uint8_t *data = (const uint8_t *)perf->ring + getpagesize();
    size_t start = position % RING_BYTES, first = min_u64(size, RING_BYTES - start);
    memcpy(out, data + start, first);
    memcpy((uint8_t *)out + first, data, size - first);
}

static bool to_snapshot(const struct record *record, struct snapshot *snapshot)
{
    const struct architecture *architecture =
        architecture_find(record->abi == PERF_SAMPLE_REGS_ABI_64 ? MACHINE_64 : MACHINE_32);
    if (!architecture)
        return false;
    *snapshot = (struct snapshot){
        .architecture = architecture,
        .stack = record->stack,
        .stack_bytes = min_u64(record->stack_bytes, STACK_BYTES),
    };
    for (unsigned i = 0; i <= architecture->pc; i++)
        register_set(&snapshot->registers, REGISTER_NUMBER(record->abi, i), record->registers[i]);
    return true;
}

bool perf_next(struct perf *perf, struct snapshot *snapshot, uint64_t *time_ns)
{
    static struct record record;
    if (perf->fd < 0)
        return false;
    /* The acquire makes the kernel's records visible, and the release hands their room back. */
    uint64_t head = __atomic_load_n(&perf->ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = perf->ring->data_tail; tail < head;) {
        copy_from_ring(perf, tail, &record.header, sizeof record.header);
        bool whole =
            record.header.type == PERF_RECORD_SAMPLE && record.header.size == sizeof record;
        if (whole)
            copy_from_ring(perf, tail, &record, sizeof record);
        tail += record.header.size;
        __atomic_store_n(&perf->ring->data_tail, tail, __ATOMIC_RELEASE);

        /* The thread may have ended, and another process have got its id, before perf_open(). */
        if (whole && (pid_t)record.pid == perf->pid && to_snapshot(&record, snapshot)) {
            *time_ns = record.time_ns;
            return true;
        }
    }
    return false;
}
