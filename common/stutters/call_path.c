#include "common/stutters/call_path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

char *call_frame_name(const struct call_frame *frame)
{
    if (frame->location)
        return xstrdup(frame->location->function);
    if (!frame->module)
        return xstrdup("?");
    return xprintf("%s+0x%" PRIx64, frame->module->module.name, frame->function);
}

char *call_frame_describe(const struct call_frame *frame)
{
    const struct code_location *location = frame->location;
    if (!location || !location->file || !location->line)
        return call_frame_name(frame);
    const char *slash = strrchr(location->file, '/');
    return xprintf("%s at %s:%u", location->function, slash ? slash + 1 : location->file,
                   location->line);
}

static bool is_in_namespace(const char *function, const char *name)
{
    size_t length = strlen(name);
    return !strncmp(function, name, length) && !strncmp(function + length, "::", 2);
}

/* Templates, inline functions and start-up code put system libraries into the game's modules. */
static bool is_library_code(const struct code_location *location)
{
    static const char *const folders[] = {
        "/usr/include/",
        "/include/c++/",
        "/lib/gcc/",
        "/lib/clang/",
        "/rustc/",
        "/rustlib/src/",
        /* MinGW's and Microsoft's */
        "/mingw-w64-crt/",
        "/mingw-w64/include/",
        "-w64-mingw32/include/",
        "/VC/Tools/MSVC/",
        "/Windows Kits/",
        "/vctools/crt/",
        "minkernel/crts/",
    };
    static const char *const start_up[] = {"_start", "mainCRTStartup", "WinMainCRTStartup",
                                           "__tmainCRTStartup"};
    const char *name = location->function + (*location->function == '<');
    if (is_in_namespace(name, "std") || is_in_namespace(name, "__gnu_cxx"))
        return true;
    for (size_t i = 0; i < COUNT_OF(start_up); i++)
        if (!strcmp(name, start_up[i]))
            return true;
    /* Rust's core and alloc. A game may use those names too, so a known file decides instead. */
    if (!location->file)
        return is_in_namespace(name, "core") || is_in_namespace(name, "alloc");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strcasestr(location->file, folders[i]))
            return true;
    return false;
}

static void decode_and_prepare(struct symbol_cache *cache, const char *modules, const char *stack,
                               struct stack_modules *listed, struct stack *decoded)
{
    decoded->count = 0;
    if (!stack || !*stack)
        return;
    stack_modules_decode(modules, listed);
    stack_decode(stack, listed, decoded);
    for (size_t i = 0; i < decoded->count; i++)
        if (decoded->frames[i].module)
            symbol_cache_get(cache, &decoded->frames[i]);
}

void call_path_prepare(struct symbol_cache *cache, const char *modules, const char *stack)
{
    struct stack_modules listed;
    struct stack decoded;
    decode_and_prepare(cache, modules, stack, &listed, &decoded);
}

static void add_frame(struct call_path *path, struct call_frame frame)
{
    frame.of_game = frame.module && frame.module->module.of_game &&
                    !(frame.location && is_library_code(frame.location));
    path->frames = array_grow(path->frames, path->count, sizeof frame);
    path->frames[path->count++] = frame;
}

static void add_frames(struct call_path *path, struct symbol_cache *cache,
                       const struct stack_frame *from)
{
    const struct cached_symbol *cached = from->module ? symbol_cache_get(cache, from) : NULL;
    struct call_frame frame = {
        .module = cached ? cached->module : NULL,
        .function = from->function,
        .address = from->address,
    };
    size_t count = cached ? cached->symbol.count : 0;
    if (count == 0)
        add_frame(path, frame);
    for (size_t i = 0; i < count; i++) {
        frame.location = &cached->symbol.locations[i];
        frame.inlined = i + 1 < count;
        add_frame(path, frame);
    }
}

static const struct call_frame *find_culprit(const struct call_path *path)
{
    for (size_t i = 0; i < path->count; i++)
        if (path->frames[i].of_game)
            return &path->frames[i];
    for (size_t i = 0; i < path->count; i++)
        if (path->frames[i].module)
            return &path->frames[i];
    return NULL;
}

struct call_path call_path_make(struct symbol_cache *cache, const char *modules, const char *stack)
{
    struct stack_modules listed;
    struct stack decoded;
    decode_and_prepare(cache, modules, stack, &listed, &decoded);
    symbol_cache_fill(cache);

    struct call_path path = {0};
    for (size_t i = 0; i < decoded.count; i++)
        add_frames(&path, cache, &decoded.frames[i]);
    path.culprit = find_culprit(&path);
    return path;
}

void call_path_free(struct call_path *path)
{
    free(path->frames);
    *path = (struct call_path){0};
}

/* An address means the same function only within one build. */
static char *frame_key(const struct call_frame *frame)
{
    const struct stack_module *module = &frame->module->module;
    if (frame->location)
        return xstrdup(frame->location->function);
    return xprintf("%s+%" PRIx64, *module->id ? module->id : module->name, frame->function);
}

bool call_path_add_key(const struct call_path *path, struct buffer *key)
{
    char *parts[KEY_FUNCTIONS];
    size_t count = 0;
    bool named = true;
    for (size_t i = 0; i < path->count && count < KEY_FUNCTIONS; i++) {
        const struct call_frame *frame = &path->frames[i];
        if (!frame->module || frame->of_game != path->culprit->of_game)
            continue;
        /* Each function counts once, so that the depth of a recursion does not matter. */
        char *part = frame_key(frame);
        size_t same = 0;
        while (same < count && strcmp(parts[same], part) != 0)
            same++;
        if (same < count) {
            free(part);
            continue;
        }
        parts[count++] = part;
        named &= frame->location != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        buffer_printf(key, "\n%s", parts[i]);
        free(parts[i]);
    }
    return named;
}
