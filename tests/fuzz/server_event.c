/* Any bytes as an event: it is refused, or it survives a second reading and the store takes it. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "server/collect/intake.h"
#include "tests/fuzz/server_store.h"

static void add(struct intake *intake, const char *text, size_t size)
{
    struct span rest = {.text = text, .size = size}, call;
    if (scan_value(&rest, &call))
        intake_add(intake, call);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct store *store = fuzz_store();
    struct intake intake = {
        .settings = store->settings, .received_ms = unix_ms(), .batch.app = "game"};
    struct buffer body = {0};
    buffer_add(&body, bytes, size);
    add(&intake, body.data, size);
    buffer_free(&body);
    if (intake.batch.event_count) {
        const char *text = intake.batch.events[0].text;
        add(&intake, text, strlen(text));
        assert(intake.batch.event_count == 2 && !strcmp(text, intake.batch.events[1].text));

        /* With a messageId of its own, it reaches the rollups. */
        char id[PROTO_UUID_SIZE];
        uuid_random(id);
        intake.batch.events[0].message_id = intake.batch.events[1].message_id = id;
        assert(store->ops->add_batch(store, &intake.batch) == 0 && intake.batch.added == 1);
    }
    intake_clear(&intake);
    return 0;
}
