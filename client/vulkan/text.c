/* Formats barrier states as text. A value without a name here is shown as its number. */
#include "client/vulkan/pool.h"

#include <inttypes.h>
#include <stdio.h>

struct word {
    uint64_t value;
    const char *text;
};

/* clang-format off */
#define LAYOUT(name, suffix) {VK_IMAGE_LAYOUT_##name##suffix, #name}
static const struct word layouts[] = {
    LAYOUT(GENERAL, ),
    LAYOUT(COLOR_ATTACHMENT, _OPTIMAL),
    LAYOUT(DEPTH_STENCIL_ATTACHMENT, _OPTIMAL),
    LAYOUT(DEPTH_STENCIL_READ_ONLY, _OPTIMAL),
    LAYOUT(SHADER_READ_ONLY, _OPTIMAL),
    LAYOUT(TRANSFER_SRC, _OPTIMAL),
    LAYOUT(TRANSFER_DST, _OPTIMAL),
    LAYOUT(PREINITIALIZED, ),
    LAYOUT(DEPTH_ATTACHMENT, _OPTIMAL),
    LAYOUT(DEPTH_READ_ONLY, _OPTIMAL),
    LAYOUT(STENCIL_ATTACHMENT, _OPTIMAL),
    LAYOUT(STENCIL_READ_ONLY, _OPTIMAL),
    LAYOUT(READ_ONLY, _OPTIMAL),
    LAYOUT(ATTACHMENT, _OPTIMAL),
    LAYOUT(PRESENT_SRC, _KHR),
};

/* The flags of synchronization2 are variables in C, so these tables give the bits' positions. */
#define BIT(position, name) {UINT64_C(1) << (position), #name}
static const struct word accesses[] = {
    BIT(0, INDIRECT_COMMAND_READ),          BIT(1, INDEX_READ),
    BIT(2, VERTEX_ATTRIBUTE_READ),          BIT(3, UNIFORM_READ),
    BIT(4, INPUT_ATTACHMENT_READ),          BIT(5, SHADER_READ),
    BIT(6, SHADER_WRITE),                   BIT(7, COLOR_ATTACHMENT_READ),
    BIT(8, COLOR_ATTACHMENT_WRITE),         BIT(9, DEPTH_STENCIL_ATTACHMENT_READ),
    BIT(10, DEPTH_STENCIL_ATTACHMENT_WRITE), BIT(11, TRANSFER_READ),
    BIT(12, TRANSFER_WRITE),                BIT(13, HOST_READ),
    BIT(14, HOST_WRITE),                    BIT(15, MEMORY_READ),
    BIT(16, MEMORY_WRITE),                  BIT(21, ACCELERATION_STRUCTURE_READ),
    BIT(22, ACCELERATION_STRUCTURE_WRITE),  BIT(32, SHADER_SAMPLED_READ),
    BIT(33, SHADER_STORAGE_READ),           BIT(34, SHADER_STORAGE_WRITE),
};

static const struct word stages[] = {
    BIT(0, TOP_OF_PIPE),                    BIT(1, DRAW_INDIRECT),
    BIT(2, VERTEX_INPUT),                   BIT(3, VERTEX_SHADER),
    BIT(4, TESSELLATION_CONTROL_SHADER),    BIT(5, TESSELLATION_EVALUATION_SHADER),
    BIT(6, GEOMETRY_SHADER),                BIT(7, FRAGMENT_SHADER),
    BIT(8, EARLY_FRAGMENT_TESTS),           BIT(9, LATE_FRAGMENT_TESTS),
    BIT(10, COLOR_ATTACHMENT_OUTPUT),       BIT(11, COMPUTE_SHADER),
    BIT(12, ALL_TRANSFER),                  BIT(13, BOTTOM_OF_PIPE),
    BIT(14, HOST),                          BIT(15, ALL_GRAPHICS),
    BIT(16, ALL_COMMANDS),                  BIT(19, TASK_SHADER),
    BIT(20, MESH_SHADER),                   BIT(21, RAY_TRACING_SHADER),
    BIT(25, ACCELERATION_STRUCTURE_BUILD),  BIT(32, COPY),
    BIT(33, RESOLVE),                       BIT(34, BLIT),
    BIT(35, CLEAR),                         BIT(36, INDEX_INPUT),
    BIT(37, VERTEX_ATTRIBUTE_INPUT),        BIT(38, PRE_RASTERIZATION_SHADERS),
};
/* clang-format on */

struct line {
    char *text;
    size_t size;
    size_t length;
};

static void append(struct line *line, const char *text)
{
    size_t length = strnlen(text, line->size - 1 - line->length);
    memcpy(line->text + line->length, text, length);
    line->length += length;
    line->text[line->length] = '\0';
}

static void append_word(struct line *line, const struct word *words, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i].value == value) {
            append(line, words[i].text);
            return;
        }
    }
    char number[20];
    snprintf(number, sizeof number, "0x%" PRIx64, value);
    append(line, number);
}

static void append_flags(struct line *line, const struct word *words, size_t count, uint64_t flags)
{
    if (!flags)
        append(line, "NONE");
    while (flags) {
        uint64_t lowest = flags & -flags;
        flags -= lowest;
        append_word(line, words, count, lowest);
        append(line, flags ? "|" : "");
    }
}

const char *hiccup_vk_state_text(const hiccup_vk_state *state, char *out, size_t size)
{
    if (!size)
        return out;
    struct line line = {out, size, 0};
    /* UNDEFINED is left out, since that is also what a buffer has. */
    if (state->layout) {
        append_word(&line, layouts, COUNT_OF(layouts), state->layout);
        append(&line, " ");
    }
    append_flags(&line, accesses, COUNT_OF(accesses), state->access);
    append(&line, " @");
    append_flags(&line, stages, COUNT_OF(stages), state->stages);
    return out;
}

const char *hiccup_vk_reason_text(hiccup_vk_reason reason)
{
    return proto_gpu_reason_text(reason);
}
