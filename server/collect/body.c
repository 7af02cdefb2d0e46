#include "server/collect/body.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/base/array.h"
#include "common/base/json.h"

#define GZIP_WRAPPER 16

int body_unpack(struct buffer *body)
{
    z_stream stream = {.next_in = (Bytef *)body->data, .avail_in = (uInt)body->size};
    struct buffer plain = {0};
    int result = inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER);
    while (result == Z_OK && plain.size <= MAX_BATCH_BYTES) {
        Bytef chunk[4 * KIB];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = inflate(&stream, Z_NO_FLUSH);
        buffer_add(&plain, chunk, sizeof chunk - stream.avail_out);
        /* A gzip file may be several, one after another. */
        if (result == Z_STREAM_END && stream.avail_in)
            result = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (result == Z_STREAM_END && plain.size <= MAX_BATCH_BYTES) {
        buffer_free(body);
        *body = plain;
        return 0;
    }
    int error = plain.size > MAX_BATCH_BYTES ? -EMSGSIZE : -EBADMSG;
    buffer_free(&plain);
    return error;
}

static bool is_named(struct span name, const char *quoted)
{
    return name.size == strlen(quoted) && !memcmp(name.text, quoted, name.size);
}

static void read_text(char **text, struct span value)
{
    cJSON *json = *value.text == '"' ? json_parse(value.text, value.size) : NULL;
    if (json && !*text)
        *text = xstrdup(json->valuestring);
    cJSON_Delete(json);
}

static void add_call(struct envelope *envelope, struct span call)
{
    envelope->calls = array_grow(envelope->calls, envelope->call_count, sizeof call);
    envelope->calls[envelope->call_count++] = call;
}

static int read_calls(struct envelope *envelope, struct span list)
{
    struct scanner items = scan_open(list, '[');
    for (struct span call; scan_next(&items, NULL, &call); add_call(envelope, call))
        if (envelope->call_count == MAX_BATCH_EVENTS)
            return -EMSGSIZE;
    return items.failed ? -EBADMSG : 0;
}

int envelope_read(struct envelope *envelope, const struct buffer *body, bool single)
{
    *envelope = (struct envelope){0};
    struct span whole = {.text = buffer_text(body), .size = body->size}, list = {0};
    struct scanner members = scan_open(whole, '{');
    for (struct span name, value; scan_next(&members, &name, &value);) {
        if (is_named(name, "\"writeKey\""))
            read_text(&envelope->write_key, value);
        else if (is_named(name, "\"sentAt\""))
            read_text(&envelope->sent_at, value);
        else if (is_named(name, "\"batch\""))
            list = value;
        whole.depth = (size_t)max_u64(whole.depth, value.depth + 1);
    }
    if (members.failed)
        return -EBADMSG;
    if (!single)
        return read_calls(envelope, list);
    add_call(envelope, whole);
    return 0;
}

void envelope_free(struct envelope *envelope)
{
    free(envelope->write_key);
    free(envelope->sent_at);
    free(envelope->calls);
}
