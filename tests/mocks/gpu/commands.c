/* Recording and running the mock driver's command buffers. */
#include "tests/mocks/gpu/driver.h"

/* NOLINTBEGIN(misc-unused-parameters): Vulkan dictates the signatures. */

struct command {
    enum {
        WORK,
        DRAW,
        RESET_QUERIES,
        TIMESTAMP,
        BEGIN,
        END,
        BARRIER,
        COPY,
        FILL
    } kind;
    struct query_pool *pool;
    uint32_t first, count;
    char *target;
    uint64_t value; /* ticks, fragments, a stride or a filling */
};

struct commands {
    enum mock_family family;
    bool counting;
    struct buffer list;
};

/* ---- Running ---- */

static uint64_t barriers_run;

static void write_query(struct query *query, const uint64_t *values, size_t count)
{
    /* Without its reset, a query keeps what it had: the worst that a driver could do. */
    if (query->state != RESET)
        return;
    query->state = WRITTEN;
    memcpy(query->values, values, count * sizeof *values);
    query->barriers_before = barriers_run;
}

static void copy_results(const struct command *copy)
{
    for (uint32_t i = 0; i < copy->count; i++) {
        const struct query *query = &copy->pool->queries[copy->first + i];
        uint64_t *out = (uint64_t *)(copy->target + i * copy->value);
        bool available = query->state == WRITTEN && query->barriers_before < barriers_run;
        out[copy->pool->value_count] = available;
        if (available)
            memcpy(out, query->values, copy->pool->value_count * sizeof *out);
    }
}

void mock_run_at(VkCommandBuffer cmd, uint64_t ticks)
{
    const struct commands *commands = OBJECT(commands, cmd);
    const struct command *list = (const void *)commands->list.data;
    uint32_t bits = mock_gpu.valid_bits[commands->family];
    uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX, fragments = 0;
    if (commands->counting)
        test_fail("a command buffer ends with an active query");

    for (size_t i = 0; !mock_gpu.lost && i < commands->list.size / sizeof *list; i++) {
        const struct command *next = &list[i];
        switch (next->kind) {
        case WORK:
            ticks += next->value;
            break;
        case DRAW:
            fragments += next->value;
            break;
        case RESET_QUERIES:
            for (uint32_t j = 0; j < next->count; j++)
                next->pool->queries[next->first + j].state = RESET;
            break;
        case TIMESTAMP:
            write_query(&next->pool->queries[next->first], &(uint64_t){ticks & mask}, 1);
            break;
        case BEGIN:
            fragments = 0;
            break;
        case END:
            write_query(&next->pool->queries[next->first],
                        (uint64_t[]){30, 10, 28, 9, 8, fragments}, STATISTICS);
            break;
        case BARRIER:
            barriers_run++;
            break;
        case COPY:
            copy_results(next);
            break;
        case FILL:
            memcpy(next->target, &(uint32_t){(uint32_t)next->value}, 4);
            break;
        }
    }
    mock_skip(cmd);
}

void mock_run(VkCommandBuffer cmd)
{
    mock_run_at(cmd, mock_ticks());
}

void mock_skip(VkCommandBuffer cmd)
{
    buffer_free(&OBJECT(commands, cmd)->list);
    free(cmd);
}

/* ---- Recording ---- */

VkCommandBuffer mock_commands(enum mock_family family)
{
    struct commands *commands = xcalloc(1, sizeof *commands);
    commands->family = family;
    return (VkCommandBuffer)commands;
}

static void record(VkCommandBuffer cmd, struct command command)
{
    struct commands *commands = OBJECT(commands, cmd);
    if (command.pool && command.first + command.count > command.pool->count)
        test_fail("queries beyond their pool");
    if (command.pool &&
        (!mock_gpu.valid_bits[commands->family] || commands->family == MOCK_TRANSFER))
        test_fail("a query on a queue that has none");
    buffer_add(&commands->list, &command, sizeof command);
}

void mock_work(VkCommandBuffer cmd, uint64_t ticks)
{
    record(cmd, (struct command){WORK, .value = ticks});
}

void mock_draw(VkCommandBuffer cmd, uint64_t fragments)
{
    record(cmd, (struct command){DRAW, .value = fragments});
}

static void CmdResetQueryPool(VkCommandBuffer cmd, VkQueryPool pool, uint32_t first, uint32_t count)
{
    record(cmd, (struct command){RESET_QUERIES, OBJECT(query_pool, pool), first, .count = count});
}

static void CmdWriteTimestamp(VkCommandBuffer cmd, VkPipelineStageFlagBits stage, VkQueryPool pool,
                              uint32_t query)
{
    if (stage != VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT)
        test_fail("a timestamp that does not wait for the work before it");
    record(cmd, (struct command){TIMESTAMP, OBJECT(query_pool, pool), query, .count = 1});
}

static void CmdBeginQuery(VkCommandBuffer cmd, VkQueryPool pool, uint32_t query,
                          VkQueryControlFlags flags)
{
    struct commands *commands = OBJECT(commands, cmd);
    if (commands->counting || commands->family != MOCK_GRAPHICS)
        test_fail("a statistics query inside another, or on a queue without graphics");
    commands->counting = true;
    record(cmd, (struct command){BEGIN, OBJECT(query_pool, pool), query, .count = 1});
}

static void CmdEndQuery(VkCommandBuffer cmd, VkQueryPool pool, uint32_t query)
{
    if (!OBJECT(commands, cmd)->counting)
        test_fail("the end of a query that is not active");
    OBJECT(commands, cmd)->counting = false;
    record(cmd, (struct command){END, OBJECT(query_pool, pool), query, .count = 1});
}

static void CmdPipelineBarrier(VkCommandBuffer cmd, VkPipelineStageFlags from,
                               VkPipelineStageFlags to)
{
    if (from == VK_PIPELINE_STAGE_ALL_COMMANDS_BIT && to & VK_PIPELINE_STAGE_TRANSFER_BIT)
        record(cmd, (struct command){.kind = BARRIER});
}

static char *place_in(VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    if (offset + size > OBJECT(block, buffer)->size)
        test_fail("a write beyond its buffer");
    return OBJECT(block, buffer)->bytes + offset;
}

static void CmdCopyQueryPoolResults(VkCommandBuffer cmd, VkQueryPool pool, uint32_t first,
                                    uint32_t count, VkBuffer buffer, VkDeviceSize offset,
                                    VkDeviceSize stride, VkQueryResultFlags flags)
{
    if (flags != (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT))
        test_fail("a copy that can hang, or cannot tell a missing result");
    record(cmd, (struct command){COPY, OBJECT(query_pool, pool), first, count,
                                 place_in(buffer, offset, count * stride), stride});
}

static void CmdFillBuffer(VkCommandBuffer cmd, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, uint32_t data)
{
    record(cmd, (struct command){FILL, .target = place_in(buffer, offset, size), .value = data});
}

/* NOLINTEND(misc-unused-parameters) */

const struct mock_function mock_command_table[] = {
    ENTRY(CmdBeginQuery),      ENTRY(CmdCopyQueryPoolResults),
    ENTRY(CmdEndQuery),        ENTRY(CmdFillBuffer),
    ENTRY(CmdPipelineBarrier), ENTRY(CmdResetQueryPool),
    ENTRY(CmdWriteTimestamp),  {0},
};

void mock_pass(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd, const char *name,
               uint64_t ticks)
{
    uint32_t pass = hiccup_vk_begin(pool, queue, cmd, name);
    mock_work(cmd, ticks);
    hiccup_vk_end(pool, cmd, pass);
}

VkCommandBuffer mock_frame(hiccup_vk_pool *pool, uint64_t id, const char *name, uint64_t ticks)
{
    VkCommandBuffer cmd = mock_commands(MOCK_GRAPHICS);
    hiccup_vk_next_frame(pool, id);
    hiccup_vk_reset(pool, 0, cmd);
    mock_pass(pool, 0, cmd, name, ticks);
    hiccup_vk_resolve(pool, 0, cmd);
    return cmd;
}
