#include "daemon/deliver/batch.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/compress.h"
#include "common/base/json.h"

#define SENT_AT ",\"sentAt\":\"%s\"}"
#define TIMESTAMP_KEY "\"timestamp\":"
#define ORIGINAL_KEY ",\"originalTimestamp\":"
#define ENDING "]}"
#define MAX_ADDED_BYTES (sizeof ORIGINAL_KEY + sizeof SENT_AT + 2 * TIMESTAMP_SIZE + sizeof ENDING)

void batch_start(struct batch *batch, const char *write_key, int64_t sent_at_ms, size_t max_events)
{
    *batch = (struct batch){.max_events = (size_t)min_u64(max_events, BATCH_MAX_EVENTS),
                            .max_id = INT64_MAX};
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

/* RudderStack keeps `timestamp` as it is. With this copy, a query can correct a wrong clock. */
static void add_original_timestamp(struct buffer *body, const char *json, size_t size)
{
    /* The envelope comes before the game's keys, and quotes in a string are escaped. */
    const char *key = memmem(json, size, TIMESTAMP_KEY, strlen(TIMESTAMP_KEY));
    const char *value = key ? key + strlen(TIMESTAMP_KEY) : json + size;
    const char *end =
        memchr(value, ',', (size_t)min_u64((size_t)(json + size - value), TIMESTAMP_SIZE));
    if (end)
        buffer_printf(body, ORIGINAL_KEY "%.*s", (int)(end - value), value);
}

bool batch_add(struct batch *batch, int64_t id, const char *json, size_t size)
{
    if (id > batch->max_id)
        return false;
    size_t most_bytes = batch->body.size + size + MAX_ADDED_BYTES;
    if (batch->count && (batch->count >= batch->max_events || most_bytes >= BATCH_MAX_BYTES)) {
        batch->full = true;
        return false;
    }
    if (batch->count)
        buffer_add_text(&batch->body, ",");
    /* Our members replace the closing brace. A corrupt event is refused and found by bisection. */
    buffer_add(&batch->body, json, size ? size - 1 : 0);
    add_original_timestamp(&batch->body, json, size);
    buffer_printf(&batch->body, SENT_AT, batch->sent_at);

    batch->ids = xreallocarray(batch->ids, batch->count + 1, sizeof *batch->ids);
    batch->ids[batch->count++] = id;
    return true;
}

void batch_finish(struct batch *batch, bool gzip)
{
    buffer_add_text(&batch->body, ENDING);
    if (!gzip)
        return;
    struct buffer zipped = compress_bytes(COMPRESS_GZIP, batch->body.data, batch->body.size);
    buffer_free(&batch->body);
    batch->body = zipped;
}

void batch_free(struct batch *batch)
{
    buffer_free(&batch->body);
    free(batch->ids);
    *batch = (struct batch){0};
}
