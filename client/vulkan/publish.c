/* Handing finished frames to the session and the daemon. */
#include "client/vulkan/pool.h"
#include "proto/private.h"

#define BUCKETS (2 * PROTO_GPU_NAMES)
#define TABLE_INTERVAL_NS (250 * NS_PER_MS)

_Static_assert(HICCUP_VK_NAME_SIZE == PROTO_GPU_NAME_SIZE, "names are copied whole");
_Static_assert(HICCUP_VK_VERDICT_CHANGES_STATE == PROTO_GPU_CHANGES_STATE &&
                   HICCUP_VK_VERDICT_GUARDS_WRITE == PROTO_GPU_GUARDS_WRITE &&
                   HICCUP_VK_VERDICT_REDUNDANT == PROTO_GPU_REDUNDANT,
               "verdicts are copied as they are");

static const struct hiccup_private *const core = &hiccup_private_v1;

static _Atomic(hiccup_vk_pool *) publisher;

/* Only the publisher uses these. Like the shared memory, they outlive pools and sessions. */
static struct {
    struct proto_gpu *shm;
    const proto_u32 *current_serial;
    uint32_t serial; /* 0 until the publisher has attached to a session */
    uint64_t session;
    uint64_t stamps;
    uint64_t log_head;
    uint64_t woken_at_head;
    uint64_t next_table_ns;
} shared;

static struct names {
    uint32_t count;
    struct proto_gpu_name entries[PROTO_GPU_NAMES];
    uint16_t buckets[BUCKETS];
} names;

/* Returns the number of that name, which it adds if it is new, or 0 if the table is full. */
static uint16_t intern_name(const char *text)
{
    uint32_t hash = text_hash(text);
    uint16_t name;
    for (; (name = names.buckets[hash % BUCKETS]); hash++)
        if (memcmp(names.entries[name].text, text, PROTO_GPU_NAME_SIZE) == 0)
            return name;
    if (names.count + 1 == PROTO_GPU_NAMES)
        return 0;
    name = names.buckets[hash % BUCKETS] = (uint16_t)++names.count;
    memcpy(names.entries[name].text, text, PROTO_GPU_NAME_SIZE);
    proto_record_write(shared.shm->names[name], 1, text, PROTO_GPU_NAME_SIZE);
    return name;
}

static bool attach_to_session(const hiccup_vk_pool *pool)
{
    struct proto_gpu *shm = shared.shm = core->share(PROTO_ADDON_GPU, sizeof *shm);
    if (!shm)
        return false;
    /* The memory is new in a process's first session, and in a forked child's. */
    if (!proto_peek(&shm->version)) {
        memset(&names, 0, sizeof names);
        shared.log_head = shared.woken_at_head = 0;
    }
    char id[PROTO_UUID_SIZE] = {0};
    core->session_id(id);
    shared.session = proto_gpu_session(id);
    shared.next_table_ns = 0;
    proto_record_write(shm->device, ++shared.stamps, &pool->identity, sizeof pool->identity);
    proto_publish(&shm->version, PROTO_GPU_VERSION);
    return true;
}

uint32_t publish_join(hiccup_vk_pool *pool)
{
    hiccup_vk_pool *none = NULL;
    if (publisher != pool && !atomic_compare_exchange_strong(&publisher, &none, pool))
        return 0;
    if (!shared.current_serial)
        shared.current_serial = core->session_serial();
    uint32_t serial = shared.current_serial ? proto_observe(shared.current_serial) : 0;
    if (serial && serial != shared.serial && !attach_to_session(pool))
        shared.shm = NULL;
    shared.serial = serial;
    return serial;
}

void publish_leave(hiccup_vk_pool *pool)
{
    if (publisher == pool) {
        shared.serial = 0;
        publisher = NULL;
    }
}

/* Returns how many it logged. */
static uint32_t log_passes(const hiccup_vk_frame *result)
{
    struct proto_gpu *shm = shared.shm;
    uint32_t count = min_u32(result->pass_count, PROTO_GPU_FRAME_PASSES), logged = 0;
    uint64_t first = shared.log_head;
    shared.log_head += count;
    proto_publish(&shm->log_head, shared.log_head);

    for (uint32_t i = 0; i < count; i++) {
        const hiccup_vk_pass *pass = &result->passes[i];
        if (!pass->timed)
            continue;
        struct proto_gpu_pass entry = {
            .ns = pass->end_ns - pass->begin_ns,
            .name = intern_name(pass->name),
            .overdraw = pass->statistics ? (float)pass->statistics->overdraw : -1,
        };
        proto_gpu_log_write(shm, first + logged++, entry);
    }
    return logged;
}

static void write_table(const hiccup_vk_frame *result)
{
    struct proto_gpu *shm = shared.shm;
    uint64_t stamp = ++shared.stamps;
    uint32_t count = min_u32(result->barrier_count, PROTO_GPU_BARRIERS);
    for (uint32_t i = 0; i < count; i++) {
        const hiccup_vk_barrier *barrier = &result->barriers[i];
        struct proto_gpu_barrier row = {.reason = barrier->reason, .verdict = barrier->verdict};
        memcpy(row.pass, barrier->pass, sizeof row.pass);
        memcpy(row.resource, barrier->resource, sizeof row.resource);
        hiccup_vk_state_text(&barrier->before, row.before, sizeof row.before);
        hiccup_vk_state_text(&barrier->after, row.after, sizeof row.after);
        proto_record_write(shm->barriers[i], stamp, &row, sizeof row);
    }
    struct proto_gpu_table table = {
        .session = result->has_barriers ? shared.session : 0,
        .count = count,
        .left_out = result->barrier_count - count + result->barriers_left_out,
    };
    proto_record_write(shm->table, stamp, &table, sizeof table);
}

static void write_frame(uint64_t id, const hiccup_vk_frame *result)
{
    struct proto_gpu_frame record = {
        .session = shared.session,
        .first_pass = shared.log_head,
        .has_barriers = result->has_barriers,
        .barriers = result->barrier_count + result->barriers_left_out,
        .redundant_barriers = result->redundant_barriers,
        .memory_used_bytes = result->memory_used_bytes,
        .memory_budget_bytes = result->memory_budget_bytes,
    };
    record.pass_count = log_passes(result);
    proto_record_write(shared.shm->frames[id % PROTO_RING_FRAMES], id, &record, sizeof record);

    if (result->recorded_ns >= shared.next_table_ns) {
        shared.next_table_ns = result->recorded_ns + TABLE_INTERVAL_NS;
        write_table(result);
    }
}

bool publish_frame(const struct frame *frame)
{
    if (frame->session != proto_observe(shared.current_serial))
        return true;
    if (frame->unpublished_id > core->last_frame())
        return false;

    if (shared.shm)
        write_frame(frame->unpublished_id, &frame->result);
    if (frame->result.timed)
        hiccup_frame_gpu(frame->unpublished_id, frame->result.gpu_ns);
    /* With many passes, the log fills before the ring of frames would wake the daemon. */
    if (shared.log_head - shared.woken_at_head >= PROTO_GPU_LOG_PASSES / 4) {
        shared.woken_at_head = shared.log_head;
        core->wake();
    }
    return true;
}
