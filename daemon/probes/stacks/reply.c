#include "daemon/probes/stacks/reply.h"

#include <string.h>

#include "common/events/fields.h"

#define IS_TERMINATED(text) (memchr(text, '\0', sizeof(text)) != NULL)

static const char *const missing_words[] = {
#define X(name, word) word,
    STACK_MISSING_REASONS(X)
#undef X
};

static bool is_hexadecimal(const char *text)
{
    return !text[strspn(text, "0123456789abcdef")];
}

static bool stays_in_folder(const char *path)
{
    return *path != '/' && strncmp(path, "../", 3) != 0 && !strstr(path, "/../");
}

bool reply_is_valid(const struct sampler_reply *reply)
{
    const struct stack_texts *texts = &reply->texts;
    if (reply->missing >= STACK_MISSING_COUNT || !IS_TERMINATED(reply->thread))
        return false;
    if (reply->missing)
        return true;
    for (size_t i = 0; i < COUNT_OF(reply->binaries); i++)
        if (!IS_TERMINATED(reply->binaries[i].id) || !is_hexadecimal(reply->binaries[i].id) ||
            !IS_TERMINATED(reply->binaries[i].path))
            return false;
    struct stack_modules modules;
    struct stack stack;
    return IS_TERMINATED(texts->id) && is_hexadecimal(texts->id) &&
           IS_TERMINATED(reply->holder_thread) && IS_TERMINATED(reply->file) &&
           stays_in_folder(reply->file) && stack_modules_decode(texts->modules, &modules) == 0 &&
           stack_decode(texts->stack, &modules, &stack) == 0 &&
           (!*texts->holder_stack || stack_decode(texts->holder_stack, &modules, &stack) == 0);
}

static void add_unless_empty(cJSON *properties, const char *key, const char *text)
{
    json_add_text(properties, key, *text ? text : NULL);
}

cJSON *missing_to_properties(enum stack_missing missing)
{
    cJSON *properties = cJSON_CreateObject();
    add_unless_empty(properties, FIELD(hiccup_stack_missing), missing_words[missing]);
    return properties;
}

cJSON *reply_to_properties(const struct sampler_reply *reply, bool file_names)
{
    cJSON *properties = missing_to_properties(reply->missing);
    add_unless_empty(properties, FIELD(hiccup_thread), reply->thread);
    if (reply->missing)
        return properties;
    json_add_text(properties, FIELD(hiccup_stack), reply->texts.stack);
    json_add_text(properties, FIELD(hiccup_modules), reply->texts.modules);
    json_add_text(properties, FIELD(hiccup_stack_id), reply->texts.id);
    add_unless_empty(properties, FIELD(hiccup_holder_thread), reply->holder_thread);
    add_unless_empty(properties, FIELD(hiccup_holder_stack), reply->texts.holder_stack);
    add_unless_empty(properties, FIELD(hiccup_file), file_names ? reply->file : "");
    return properties;
}
