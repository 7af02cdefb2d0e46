#include "daemon/deliver/batch.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/compress.h"
#include "common/base/json.h"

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
    /* sentAt replaces the closing brace. A corrupt event is refused and found by bisection. */
    buffer_add(&batch->body, json, size ? size - 1 : 0);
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
