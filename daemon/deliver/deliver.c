/* Which destinations there are, and which game's events go to which. */
#include "daemon/deliver/deliver.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/deliver/destination.h"
#include "daemon/deliver/names.h"

struct destinations {
    struct destination **items;
    size_t count;
};

struct deliver {
    struct store *store;
    struct destinations current; /* the default one first */
    struct destinations retired; /* from before a reload, until their threads have ended */
    struct names held;
};

static struct destination *append(struct destinations *list, struct destination *destination)
{
    list->items = xreallocarray(list->items, list->count + 1, sizeof(struct destination *));
    return list->items[list->count++] = destination;
}

/* NULL only for an empty list. */
static struct destination *destination_of(const struct destinations *list, const char *app)
{
    for (size_t i = 1; i < list->count; i++)
        if (!strcmp(destination_app(list->items[i]), app))
            return list->items[i];
    return list->count ? list->items[0] : NULL;
}

static bool same_destination(const struct segment_config *a, const struct segment_config *b)
{
    bool same = !strcmp(a->endpoint, b->endpoint) && !strcmp(a->write_key, b->write_key) &&
                !strcmp(a->ca_file, b->ca_file) && !strcmp(a->proxy, b->proxy) &&
                a->header_count == b->header_count && a->gzip == b->gzip &&
                a->accept_html == b->accept_html && a->flush_interval_ns == b->flush_interval_ns &&
                a->require_consent == b->require_consent;
    for (size_t i = 0; same && i < a->header_count; i++)
        same = !strcmp(a->headers[i], b->headers[i]);
    return same;
}

struct deliver *deliver_open(struct store *store)
{
    struct deliver *deliver = xcalloc(1, sizeof *deliver);
    deliver->store = store;
    return deliver;
}

static void close_ended(struct destinations *list)
{
    for (size_t i = list->count; i-- > 0;) {
        if (destination_has_ended(list->items[i])) {
            destination_close(list->items[i]);
            list->items[i] = list->items[--list->count];
        }
    }
}

void deliver_configure(struct deliver *deliver, const struct config *config)
{
    struct destinations before = deliver->current, *current = &deliver->current;
    for (size_t i = 0; i < before.count; i++)
        destination_end_by(append(&deliver->retired, before.items[i]), 0);

    *current = (struct destinations){0};
    struct destination *fallback =
        append(current, destination_open(deliver->store, &config->defaults));
    for (size_t i = 0; i < config->app_count; i++) {
        const struct app_config *app = &config->apps[i];
        if (same_destination(&app->segment, &config->defaults.segment))
            continue;
        append(current, destination_open(deliver->store, app));
        destination_exclude(fallback, app->name);
    }
    for (size_t i = 0; i < deliver->held.count; i++) {
        const char *app = deliver->held.items[i];
        destination_exclude(destination_of(current, app), app);
    }
    for (size_t i = 0; i < current->count; i++) {
        struct destination *destination = current->items[i];
        destination_start(destination, destination_of(&before, destination_app(destination)));
    }
    free(before.items);
    close_ended(&deliver->retired);
}

void deliver_notify(struct deliver *deliver, const char *app, bool urgent)
{
    if (deliver->current.count)
        destination_notify(destination_of(&deliver->current, app), urgent);
}

void deliver_hold(struct deliver *deliver, const char *app)
{
    names_add(&deliver->held, app);
    if (deliver->current.count)
        destination_exclude(destination_of(&deliver->current, app), app);
}

void deliver_release(struct deliver *deliver, const char *app)
{
    names_remove_one(&deliver->held, app);
    if (deliver->current.count)
        destination_include(destination_of(&deliver->current, app), app);
}

cJSON *deliver_status(struct deliver *deliver)
{
    cJSON *status = cJSON_CreateArray();
    for (size_t i = 0; i < deliver->current.count; i++)
        json_add(status, NULL, destination_status(deliver->current.items[i]));
    return status;
}

void deliver_close(struct deliver *deliver, unsigned linger_ms)
{
    uint64_t deadline_ns = linger_ms ? monotonic_ns() + linger_ms * NS_PER_MS : 0;
    for (size_t i = 0; i < deliver->current.count; i++)
        destination_end_by(append(&deliver->retired, deliver->current.items[i]), deadline_ns);
    for (size_t i = 0; i < deliver->retired.count; i++)
        destination_close(deliver->retired.items[i]);
    free(deliver->current.items);
    free(deliver->retired.items);
    names_free(&deliver->held);
    free(deliver);
}
