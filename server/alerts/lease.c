#include "server/alerts/lease.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/store/documents.h"

#define RENEWAL_MS (LEASE_MS / 5)

static const struct document_id lease_id = {"", "alert-lease", ""};

struct lease {
    bool is_ours;
    int64_t renewed_ms; /* 0 if nobody has it */
};

static int read_lease(struct store *store, const char *name, struct lease *lease)
{
    char *text = NULL;
    int error = store->documents->get(store, lease_id, &text);
    cJSON *json = error ? NULL : json_parse(text, strlen(text));
    *lease = (struct lease){json_has_text(json, "holder", name),
                            (int64_t)json_get_count(json, "renewed_ms")};
    cJSON_Delete(json);
    free(text);
    return error == -ENOENT ? 0 : error;
}

static int write_lease(struct store *store, const char *name, int64_t now_ms)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "holder", name);
    json_add_int(json, "renewed_ms", now_ms);
    char *text = json_print(json);
    int error = store->documents->put(store, lease_id, text);
    free(text);
    cJSON_Delete(json);
    return error;
}

bool lease_hold(struct store *store, const char *name, int64_t now_ms)
{
    struct lease lease;
    if (read_lease(store, name, &lease) != 0)
        return false;
    /* One from the future has lapsed too, or a clock that was wrong could block all alerts. */
    int64_t age_ms = llabs(now_ms - lease.renewed_ms);
    if (age_ms >= LEASE_MS) {
        write_lease(store, name, now_ms);
        return false;
    }
    return lease.is_ours && (age_ms < RENEWAL_MS || write_lease(store, name, now_ms) == 0);
}

void lease_release(struct store *store, const char *name)
{
    struct lease lease;
    if (read_lease(store, name, &lease) == 0 && lease.is_ours)
        store->documents->remove(store, lease_id);
}
