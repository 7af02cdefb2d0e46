#include "common/events/stack.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/hash.h"
#include "common/base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define NOT_IN_NAMES ";/\\"

/* A shortened run of system frames keeps this many at each end: what ran, and what was called. */
#define RUN_END_FRAMES 2

/* Few enough to survive the shortening of a stack, which depends on the player's libraries. */
#define ID_GAME_FRAMES 16

static const char *const owners[] = {"system", "game"};
static const char *const id_kinds[] = {[STACK_ID_ELF] = "elf", [STACK_ID_PDB] = "pdb"};

void stack_module_set_name(struct stack_module *module, const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name = text_printable(slash ? slash + 1 : path);
    size_t length = strnlen(name, sizeof module->name - 1);
    while (((uint8_t)name[length] & 0xc0) == 0x80) /* within a UTF-8 sequence */
        length--;
    *(char *)mempcpy(module->name, length ? name : "_", max_u64(length, 1)) = '\0';
    for (char *bad = module->name; (bad = strpbrk(bad, NOT_IN_NAMES));)
        *bad = '_';
    free(name);
}

/* Appends an item to a list of at most STACK_MAX_LENGTH bytes, unless it does not fit. */
static bool append(char *list, const char *separator, const char *item)
{
    size_t used = strlen(list), room = STACK_MAX_LENGTH + 1 - used;
    if ((size_t)snprintf(list + used, room, "%s%s", used ? separator : "", item) < room)
        return true;
    list[used] = '\0';
    return false;
}

static int find_module(const struct stack_modules *listed, const struct stack_module *module)
{
    for (size_t i = 0; module && i < listed->count; i++) {
        const struct stack_module *other = &listed->modules[i];
        if (other->of_game == module->of_game && other->id_kind == module->id_kind &&
            !strcmp(other->id, module->id) && !strcmp(other->name, module->name))
            return (int)i;
    }
    return -1;
}

static void list_modules(const struct stack *stack, bool of_game, struct stack_modules *listed,
                         char *text)
{
    for (size_t i = 0; i < stack->count && listed->count < STACK_MAX_MODULES; i++) {
        const struct stack_module *module = stack->frames[i].module;
        if (!module || module->of_game != of_game || find_module(listed, module) >= 0)
            continue;
        char item[STACK_MAX_LENGTH];
        snprintf(item, sizeof item, "%s:%s:%s:%s", owners[of_game], id_kinds[module->id_kind],
                 module->id, module->name);
        if (append(text, ";", item))
            listed->modules[listed->count++] = *module;
    }
}

static bool is_game_frame(const struct stack_frame *frame)
{
    return frame->module && frame->module->of_game;
}

static bool is_within_system_run(const struct stack *stack, size_t at)
{
    if (at < RUN_END_FRAMES || at + RUN_END_FRAMES >= stack->count)
        return false;
    for (size_t i = at - RUN_END_FRAMES; i <= at + RUN_END_FRAMES; i++)
        if (is_game_frame(&stack->frames[i]))
            return false;
    return true;
}

/* Returns false if the outermost frames did not fit. */
static bool write_frames(const struct stack *stack, const struct stack_modules *listed,
                         bool shorten_runs, char *text)
{
    bool after_gap = false;
    *text = '\0';
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *frame = &stack->frames[i];
        int module = find_module(listed, frame->module);
        bool gap = module < 0 || (shorten_runs && is_within_system_run(stack, i));
        char item[64] = "?";
        if (!gap)
            snprintf(item, sizeof item, "%d:%" PRIx64 "+%" PRIx64, module, frame->function,
                     frame->address - frame->function);
        if (!(gap && after_gap) && !append(text, " ", item))
            return false;
        after_gap = gap;
    }
    return true;
}

static void write_stack(const struct stack *stack, const struct stack_modules *listed, char *text)
{
    if (!write_frames(stack, listed, false, text))
        write_frames(stack, listed, true, text);
    if (!strcmp(text, "?"))
        *text = '\0';
}

static void write_id(const struct stack *stack, char id[STACK_ID_SIZE])
{
    /* Leave out what called the game's outermost function: libc's start-up code. */
    size_t count = stack->count;
    while (count && !is_game_frame(&stack->frames[count - 1]))
        count--;
    bool has_game = count;

    struct buffer text = {0};
    const char *library = "";
    for (size_t i = 0, hashed = 0; i < (has_game ? count : stack->count); i++) {
        const struct stack_frame *frame = &stack->frames[i];
        const char *name = frame->module ? frame->module->name : "?";
        if (frame->module && (frame->module->of_game || !has_game)) {
            buffer_printf(&text, "%s:%" PRIx64 ";", *frame->module->id ? frame->module->id : name,
                          frame->function);
            library = "";
            if (++hashed == ID_GAME_FRAMES)
                break;
        } else if (strcmp(name, library) != 0) {
            buffer_printf(&text, "%s;", name);
            library = name;
        }
    }
    snprintf(id, STACK_ID_SIZE, "%016" PRIx64, hash_text(buffer_text(&text)));
    buffer_free(&text);
}

void stack_encode(const struct stack *stack, const struct stack *holder, struct stack_texts *out)
{
    static const struct stack none;
    holder = holder ? holder : &none;
    *out = (struct stack_texts){0};

    /* The game's modules come first, in case the list cannot hold all. */
    struct stack_modules listed = {0};
    list_modules(stack, true, &listed, out->modules);
    list_modules(holder, true, &listed, out->modules);
    list_modules(stack, false, &listed, out->modules);
    list_modules(holder, false, &listed, out->modules);
    write_stack(stack, &listed, out->stack);
    write_stack(holder, &listed, out->holder_stack);
    if (*out->stack)
        write_id(stack, out->id);
}

/* Each take_ function moves `*text` past what it reads. */
static bool take_char(const char **text, char wanted)
{
    bool found = **text == wanted;
    *text += found;
    return found;
}

/* One of two words and a colon. Returns the word's index, or -1. */
static int take_word(const char **text, const char *const words[2])
{
    for (int i = 0; i < 2; i++) {
        size_t length = strlen(words[i]);
        if (!strncmp(*text, words[i], length) && (*text)[length] == ':') {
            *text += length + 1;
            return i;
        }
    }
    return -1;
}

static bool take_bytes(const char **text, size_t length, char *out, size_t size)
{
    if (length >= size)
        return false;
    memcpy(out, *text, length);
    out[length] = '\0';
    *text += length;
    return true;
}

static bool take_number(const char **text, int base, uint64_t *number)
{
    char digits[17];
    size_t length = strspn(*text, base == 16 ? HEX_DIGITS : "0123456789");
    if (!length || !take_bytes(text, length, digits, sizeof digits))
        return false;
    *number = strtoull(digits, NULL, base);
    return true;
}

static bool take_module(const char **text, struct stack_module *module)
{
    int owner = take_word(text, owners), id_kind = take_word(text, id_kinds);
    char name[STACK_MODULE_NAME_SIZE];
    if (owner < 0 || id_kind < 0 ||
        !take_bytes(text, strspn(*text, HEX_DIGITS), module->id, sizeof module->id) ||
        !take_char(text, ':') || !take_bytes(text, strcspn(*text, ";"), name, sizeof name))
        return false;
    module->of_game = owner;
    module->id_kind = (enum stack_id_kind)id_kind;
    stack_module_set_name(module, name);
    return !strcmp(module->name, name);
}

static bool take_frame(const char **text, const struct stack_modules *modules,
                       struct stack_frame *frame)
{
    uint64_t module, offset;
    *frame = (struct stack_frame){0};
    if (take_char(text, '?'))
        return true;
    if (!take_number(text, 10, &module) || module >= modules->count || !take_char(text, ':') ||
        !take_number(text, 16, &frame->function) || !take_char(text, '+') ||
        !take_number(text, 16, &offset))
        return false;
    frame->module = &modules->modules[module];
    return !__builtin_add_overflow(frame->function, offset, &frame->address);
}

static bool has_valid_length(const char *text)
{
    return text && strnlen(text, STACK_MAX_LENGTH + 1) <= STACK_MAX_LENGTH;
}

int stack_modules_decode(const char *text, struct stack_modules *out)
{
    out->count = 0;
    if (!has_valid_length(text))
        return -EINVAL;
    for (size_t i = 0; i < STACK_MAX_MODULES && take_module(&text, &out->modules[i]); i++) {
        if (!take_char(&text, ';')) {
            out->count = i + 1;
            return 0;
        }
    }
    return -EINVAL;
}

int stack_decode(const char *text, const struct stack_modules *modules, struct stack *out)
{
    out->count = 0;
    if (!has_valid_length(text))
        return -EINVAL;
    for (size_t i = 0; i < STACK_MAX_FRAMES && take_frame(&text, modules, &out->frames[i]); i++) {
        if (!*text) {
            out->count = i + 1;
            return 0;
        }
        if (!take_char(&text, ' '))
            break;
    }
    return -EINVAL;
}
