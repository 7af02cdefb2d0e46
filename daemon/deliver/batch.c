#include "daemon/deliver/batch.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "daemon/base/json.h"

#define SENT_AT ",\"sentAt\":\"%s\"}"
#define ENDING "]}"

void batch_start(struct batch *batch, const char *write_key, int64_t sent_at_ms, size_t max_events)
{
    *batch = (struct batch){.max_events = (size_t)min_u64(max_events, BATCH_MAX_EVENTS)};
    timestamp_format(sent_at_ms, batch->sent_at);

    cJSON *envelope = cJSON_CreateObject();
    json_add_text(envelope, "writeKey", *write_key ? write_key : NULL);
    json_add_text(envelope, "sentAt", batch->sent_at);
    json_add(envelope, "batch", cJSON_CreateArray());
    char *text = json_print(envelope);
    buffer_add(&batch->body, text, strlen(text) - strlen(ENDING));
    free(text);
    cJSON_Delete(envelope);
}

bool batch_add(struct batch *batch, int64_t id, const char *json, size_t size)
{
    size_t most_bytes = batch->body.size + size + sizeof SENT_AT + TIMESTAMP_SIZE + sizeof ENDING;
    if (batch->count && (batch->count >= batch->max_events || most_bytes >= BATCH_MAX_BYTES)) {
        batch->full = true;
        return false;
    }
    if (batch->count)
        buffer_add_text(&batch->body, ",");
    /* sentAt replaces the closing brace. A damaged event is found as any other bad one is. */
    buffer_add(&batch->body, json, size ? size - 1 : 0);
    buffer_printf(&batch->body, SENT_AT, batch->sent_at);

    batch->ids = xreallocarray(batch->ids, batch->count + 1, sizeof *batch->ids);
    batch->ids[batch->count++] = id;
    return true;
}

static void *allocate(void *context, uInt count, uInt size)
{
    (void)context;
    return xreallocarray(NULL, count, size);
}

static void compress_body(struct buffer *body)
{
    enum {
        GZIP_WRAPPER = 16,
        MEMORY_LEVEL = 6
    };
    z_stream stream = {
        .next_in = (Bytef *)body->data, .avail_in = (uInt)body->size, .zalloc = allocate};
    struct buffer zipped = {0};
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        Bytef chunk[4 * KIB];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = deflate(&stream, Z_FINISH);
        buffer_add(&zipped, chunk, sizeof chunk - stream.avail_out);
    }
    /* With memory assured, only a zlib that does not match its header can fail. */
    if (result != Z_STREAM_END)
        abort();
    deflateEnd(&stream);
    buffer_free(body);
    *body = zipped;
}

void batch_finish(struct batch *batch, bool gzip)
{
    buffer_add_text(&batch->body, ENDING);
    if (gzip)
        compress_body(&batch->body);
}

void batch_free(struct batch *batch)
{
    buffer_free(&batch->body);
    free(batch->ids);
    *batch = (struct batch){0};
}
