#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/hash.h"
#include "proto/text.h"

/* The length of the character at `bytes`, or 0. mbrtowc would need a UTF-8 locale installed. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* C0 and C1 controls, line separators, and the marks that reorder text. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *clean(const char *text, bool keep_controls)
{
    struct buffer out = {0};
    const char *run = text;
    while (*text) {
        uint32_t code;
        size_t length = decode((const unsigned char *)text, &code);
        if (length && (keep_controls || !is_control(code))) {
            text += length;
            continue;
        }
        buffer_add(&out, run, (size_t)(text - run));
        buffer_add_text(&out, "\xef\xbf\xbd");
        run = text += length ? length : 1;
    }
    buffer_add_text(&out, run);
    return out.data;
}

char *text_valid(const char *text)
{
    return clean(text, true);
}

char *text_printable(const char *text)
{
    return clean(text, false);
}

void text_stored_name(char *out, size_t size, const char *name)
{
    char *valid = text_valid(name), suffix[sizeof "#01234567"] = "";
    if (strcmp(valid, name) != 0)
        snprintf(suffix, sizeof suffix, "#%08" PRIx32, (uint32_t)hash_text(name));
    size_t length = proto_text_fit(valid, size - strlen(suffix));
    memset(out, 0, size);
    snprintf(out, size, "%.*s%s", (int)length, valid, suffix);
    free(valid);
}

void text_legacy_name(char *out, size_t size, const char *name)
{
    char *valid = text_valid(name);
    proto_text_copy(out, size, valid);
    free(valid);
}
