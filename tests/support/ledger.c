#include "tests/support/ledger.h"

#include "tests/support/test.h"

#define SEGMENT_MAX_BYTES 500000
#define SEGMENT_MAX_EVENTS 2500
#define EVERY_NAME ""

struct ledger {
    void (*on_event)(const json_t *event);
    json_t *seen;      /* messageId: the event as it first came, accepted or not */
    json_t *accepted;  /* messageId: true */
    json_t *ids;       /* what identifies an event apart from its id: messageId */
    json_t *events;    /* name: the accepted events */
    json_t *snapshots; /* name: the latest copy of those */
};

struct ledger *ledger_open(void (*on_event)(const json_t *event))
{
    struct ledger *ledger = test_keep(xcalloc(1, sizeof *ledger));
    *ledger = (struct ledger){on_event,      json_object(), json_object(),
                              json_object(), json_object(), json_object()};
    return ledger;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static const char *dump(const json_t *event)
{
    return test_keep(json_dumps(event, JSON_COMPACT | JSON_ENCODE_ANY));
}

static bool same_but_for_sent_at(json_t *first, json_t *again)
{
    json_t *copy = json_copy(again);
    json_object_set(copy, "sentAt", json_object_get(first, "sentAt"));
    /* The first attempt may have been made by 0.1.0, which does not add this. */
    if (!json_object_get(first, "originalTimestamp"))
        json_object_del(copy, "originalTimestamp");
    bool same = json_equal(first, copy);
    json_decref(copy);
    return same;
}

/* NULL for the kinds of event that a session may have several of with nothing to tell them by. */
static char *identity_of(const json_t *event, const char *name)
{
    const json_t *properties = json_object_get(event, "properties");
    const char *session = text_of(properties, "session_id");
    if (!session)
        return NULL;
    if (!strcmp(name, "session_start") || !strcmp(name, "session_end"))
        return xprintf("%s of %s", name, session);
    if (strcmp(name, "performance_report") != 0)
        return NULL;
    json_int_t index = json_integer_value(json_object_get(properties, "report_index"));
    return xprintf("%s %lld of %s", name, index, session);
}

static const char *check_event(struct ledger *ledger, json_t *event)
{
    const char *id = text_of(event, "messageId"), *name = text_of(event, "event");
    if (!id || !name || !*name)
        return test_printf("an event without a messageId or a name: %s", dump(event));

    json_t *first = json_object_get(ledger->seen, id);
    if (first && !same_but_for_sent_at(first, event))
        return test_printf("%s came again with other content:\n%s\n%s", id, dump(first),
                           dump(event));
    if (first)
        return NULL;

    char *identity = identity_of(event, name);
    const char *other_id = identity ? text_of(ledger->ids, identity) : NULL;
    if (other_id)
        return test_printf("%s came as %s and as %s", (char *)test_keep(identity), other_id, id);
    if (identity)
        json_object_set_new(ledger->ids, identity, json_string(id));
    free(identity);
    json_object_set(ledger->seen, id, event);
    return NULL;
}

static void append(struct ledger *ledger, const char *name, json_t *event)
{
    if (!json_object_get(ledger->events, name))
        json_object_set_new(ledger->events, name, json_array());
    json_array_append(json_object_get(ledger->events, name), event);
}

static void accept_event(struct ledger *ledger, json_t *event)
{
    const char *id = text_of(event, "messageId");
    if (json_object_get(ledger->accepted, id))
        return;
    json_object_set_new(ledger->accepted, id, json_true());
    append(ledger, EVERY_NAME, event);
    append(ledger, text_of(event, "event"), event);
    if (ledger->on_event)
        ledger->on_event(event);
}

const char *ledger_add(struct ledger *ledger, const char *body, size_t size, bool accept)
{
    json_error_t error;
    json_t *envelope = json_loadb(body, size, JSON_REJECT_DUPLICATES, &error);
    if (!envelope)
        return test_printf("a body that is not JSON (%s): %.2000s", error.text, body);

    const json_t *batch = json_object_get(envelope, "batch");
    size_t count = json_array_size(batch);
    const char *wrong = NULL;
    if (!count || count > SEGMENT_MAX_EVENTS || size > SEGMENT_MAX_BYTES)
        wrong = test_printf("a batch of %zu events in %zu bytes", count, size);
    for (size_t i = 0; i < count && !wrong; i++)
        wrong = check_event(ledger, json_array_get(batch, i));
    for (size_t i = 0; i < count && !wrong && accept; i++)
        accept_event(ledger, json_array_get(batch, i));
    json_decref(envelope);
    return wrong;
}

size_t ledger_count(const struct ledger *ledger, const char *name)
{
    return json_array_size(json_object_get(ledger->events, name ? name : EVERY_NAME));
}

json_t *ledger_snapshot(struct ledger *ledger, const char *name)
{
    const char *key = name ? name : EVERY_NAME;
    json_t *snapshot = json_object_get(ledger->snapshots, key);
    if (snapshot && json_array_size(snapshot) == ledger_count(ledger, name))
        return snapshot;
    snapshot = test_keep(json_array());
    json_array_extend(snapshot, json_object_get(ledger->events, key));
    json_object_set(ledger->snapshots, key, snapshot);
    return snapshot;
}
