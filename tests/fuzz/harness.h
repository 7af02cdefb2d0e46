/* The real daemon inside a fuzzer: its loop, a store in a temporary folder, and a socket to it. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include <assert.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/ingest.h"
#include "proto/message.h"

#define ADDON_BYTES (8 * MIB)

static struct ingest ingest;
static char state_dir[] = "/dev/shm/hiccup-fuzz-XXXXXX";

/* The fuzzer's bytes, followed by zeros. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

static inline uint64_t take(struct input *input, size_t size)
{
    uint64_t value = 0;
    size = (size_t)min_u64(size, input->size);
    memcpy(&value, input->bytes, size);
    input->bytes += size;
    input->size -= size;
    return value;
}

static inline void ignore_activity(void *unused, bool active)
{
    (void)unused, (void)active;
}

static inline int remove_file(const char *path, const struct stat *status, int type, struct FTW *at)
{
    (void)status, (void)type, (void)at;
    return remove(path);
}

static inline void remove_store(void)
{
    nftw(state_dir, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

static inline void start_daemon(void)
{
    /* A sampler is this executable under another name, which here would be the fuzzer. */
    static const char settings[] = "[report]\ninterval = 100ms\npartial = true\nstacks = false\n";
    struct buffer why = {0};
    FILE *file = fmemopen((void *)settings, sizeof settings - 1, "r");
    const struct config *config = config_parse(file, "/fuzz.conf", &why);
    fclose(file);
    if (!config || !mkdtemp(state_dir) ||
        store_open(&ingest.store, state_dir, STORE_OWNER, &why) != 0)
        abort();
    atexit(remove_store);
    store_set_limit(ingest.store, 4 * MIB);
    ingest.loop = uv_default_loop();
    ingest.queue = store_queue_open(ingest.loop, ingest.store);
    ingest.deliver = deliver_open(ingest.store);
    ingest.state_dir = state_dir;
    ingest.activity_changed = ignore_activity;
    if (ingest_open(&ingest, config) != 0)
        abort();
}

/* Returns the client's end. */
static inline int connect_to_daemon(void)
{
    if (!ingest.loop)
        start_daemon();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) != 0)
        abort();
    connection_open(&ingest.connections, ends[0]);
    return ends[1];
}

/* Whatever the client did, its leaving must leave nothing behind. */
static inline void disconnect_from_daemon(int fd)
{
    close(fd);
    while (!list_empty(&ingest.connections.open) || !list_empty(&ingest.writers.open) ||
           ingest.loop->active_reqs.count)
        uv_run(ingest.loop, UV_RUN_ONCE);
    assert(list_empty(&ingest.sessions.running) && !ingest.writers.queued_bytes);
}

struct memory {
    int fd;
    void *bytes;
    size_t size;
};

static inline struct memory memory_open(size_t size)
{
    struct memory memory = {memfd_create("fuzz", MFD_ALLOW_SEALING), NULL, size};
    if (ftruncate(memory.fd, (off_t)size) != 0 || fcntl(memory.fd, F_ADD_SEALS, PROTO_SEALS) != 0)
        abort();
    memory.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
    return memory;
}

static inline struct memory session_memory_open(void)
{
    struct memory memory = memory_open(sizeof(struct proto_session));
    ((struct proto_session *)memory.bytes)->identity =
        (struct proto_identity){.magic = PROTO_MAGIC, .version = PROTO_VERSION, .app_name = "fuzz"};
    return memory;
}

static inline void memory_close(struct memory *memory)
{
    munmap(memory->bytes, memory->size);
    close(memory->fd);
}

#endif
