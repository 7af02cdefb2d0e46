/* The commands that only a store on ClickHouse has. */
#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/collect/intake.h"
#include "server/commands/command.h"
#include "server/store/clickhouse/clickhouse.h"

#define EVENTS_PER_COMMIT 2000

static bool has_shards(const struct settings *settings)
{
    if (!*settings->clickhouse_shards)
        log_error("this command needs shards, in the config's section [clickhouse]");
    return *settings->clickhouse_shards;
}

int command_setup(const struct settings *settings, const struct arguments *arguments)
{
    (void)arguments;
    return has_shards(settings) && clickhouse_store_set_up(settings) == 0 ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
}

int command_move(const struct settings *settings, const struct arguments *arguments)
{
    (void)arguments;
    struct store *sqlite = has_shards(settings) ? command_open_sqlite(settings, false) : NULL;
    if (!sqlite)
        return EXIT_FAILURE;
    struct store *store =
        clickhouse_store_set_up(settings) == 0 ? clickhouse_store_open(settings) : NULL;
    uint64_t events;
    bool moved = store && clickhouse_store_move_in(store, sqlite, &events) == 0;
    if (moved)
        printf("Copied %ju events, and all figures, keys and marks, to ClickHouse\n",
               (uintmax_t)events);
    if (store)
        store->ops->close(store);
    sqlite->ops->close(sqlite);
    return moved ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct sync {
    struct store *store;
    struct intake intake;
    char app[PROTO_NAME_SIZE]; /* of the events in `intake` */
    size_t added, known, nameless;
};

/* The next sync meets the same invalid rows, so they are logged and not stored. */
static int commit(struct sync *sync)
{
    struct batch *batch = &sync->intake.batch;
    for (size_t i = 0; i < batch->refusal_count; i++)
        log_warning("%ju events of %s are invalid: %s", (uintmax_t)batch->refusals[i].count,
                    batch->app, batch->refusals[i].reason);
    batch->refusal_count = 0;
    int error = batch->event_count ? clickhouse_store_add_exported(sync->store, batch) : 0;
    if (!error) {
        sync->added += batch->added;
        sync->known += batch->event_count - batch->added;
    }
    intake_clear(&sync->intake);
    return error;
}

static int take_event(void *context, const char *app, const char *json)
{
    struct sync *sync = context;
    struct span rest = {.text = json, .size = strlen(json)}, call;
    if (!*app || strlen(app) >= sizeof sync->app || !scan_value(&rest, &call)) {
        sync->nameless++;
        return 0;
    }
    bool is_full = sync->intake.batch.event_count == EVENTS_PER_COMMIT;
    int error = is_full || strcmp(app, sync->app) != 0 ? commit(sync) : 0;
    snprintf(sync->app, sizeof sync->app, "%s", app);
    sync->intake.received_ms = unix_ms();
    intake_add(&sync->intake, call);
    return error;
}

int command_sync(const struct settings *settings, const struct arguments *arguments)
{
    (void)arguments;
    struct sync sync = {.store = has_shards(settings) ? clickhouse_store_open(settings) : NULL};
    if (!sync.store)
        return EXIT_FAILURE;
    sync.intake = (struct intake){.settings = settings, .imported = true, .batch.app = sync.app};
    int error = clickhouse_store_each_exported(sync.store, take_event, &sync);
    if (!error)
        error = commit(&sync);
    intake_clear(&sync.intake);
    printf("%zu events added, %zu already there, %zu invalid\n", sync.added, sync.known,
           sync.intake.invalid + sync.intake.ignored + sync.nameless);
    sync.store->ops->close(sync.store);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
