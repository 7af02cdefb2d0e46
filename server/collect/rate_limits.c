#include "server/collect/rate_limits.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "server/collect/quota.h"

/* An idle key saves up this much of its rate. */
#define BURST_S 2.0

/* A game's quota is checked again after either of these. */
#define RECHECK_NS NS_PER_S
#define RECHECK_BYTES ((size_t)4 * MIB)

/* A token bucket. Only keys that the store knows get one. */
struct allowance {
    char hash[KEY_HASH_SIZE];
    double requests;
    double bytes;
    uint64_t filled_ns;

    bool is_full;
    uint64_t recheck_ns;
    size_t unchecked_bytes;
};

struct rate_limits {
    double requests_per_second;
    double bytes_per_second;
    pthread_mutex_t lock;
    struct allowance *allowances;
    size_t count;
};

struct rate_limits *rate_limits_new(const struct settings *settings)
{
    struct rate_limits *limits = xcalloc(1, sizeof *limits);
    limits->requests_per_second = (double)settings->requests_per_second;
    limits->bytes_per_second = (double)settings->bytes_per_second;
    pthread_mutex_init(&limits->lock, NULL);
    return limits;
}

void rate_limits_free(struct rate_limits *limits)
{
    free(limits->allowances);
    free(limits);
}

static struct allowance *allowance_of(struct rate_limits *limits, const struct key *key)
{
    for (size_t i = 0; i < limits->count; i++)
        if (!strcmp(limits->allowances[i].hash, key->hash))
            return &limits->allowances[i];
    limits->allowances = array_grow(limits->allowances, limits->count, sizeof *limits->allowances);
    struct allowance *allowance = &limits->allowances[limits->count++];
    *allowance = (struct allowance){.requests = INFINITY, .bytes = INFINITY};
    memcpy(allowance->hash, key->hash, sizeof allowance->hash);
    return allowance;
}

static double refill(double level, double per_second, double elapsed_s)
{
    return fmin(level + per_second * elapsed_s, per_second * BURST_S);
}

bool rate_limits_admit(struct rate_limits *limits, const struct key *key, uint64_t now_ns)
{
    pthread_mutex_lock(&limits->lock);
    struct allowance *allowance = allowance_of(limits, key);
    now_ns = max_u64(now_ns, allowance->filled_ns);
    double elapsed_s = (double)(now_ns - allowance->filled_ns) / 1e9;
    allowance->filled_ns = now_ns;
    allowance->requests = refill(allowance->requests, limits->requests_per_second, elapsed_s);
    allowance->bytes = refill(allowance->bytes, limits->bytes_per_second, elapsed_s);
    bool admitted = allowance->requests >= 1 && allowance->bytes > 0;
    allowance->requests -= admitted;
    pthread_mutex_unlock(&limits->lock);
    return admitted;
}

void rate_limits_charge(struct rate_limits *limits, const struct key *key, size_t bytes)
{
    pthread_mutex_lock(&limits->lock);
    struct allowance *allowance = allowance_of(limits, key);
    allowance->bytes -= (double)bytes;
    allowance->unchecked_bytes += bytes;
    pthread_mutex_unlock(&limits->lock);
}

bool rate_limits_have_room(struct rate_limits *limits, const struct key *key, struct store *store,
                           uint64_t now_ns)
{
    pthread_mutex_lock(&limits->lock);
    struct allowance *allowance = allowance_of(limits, key);
    bool is_full = allowance->is_full;
    bool is_due = now_ns >= allowance->recheck_ns || allowance->unchecked_bytes >= RECHECK_BYTES;
    if (is_due) {
        allowance->recheck_ns = now_ns + RECHECK_NS;
        allowance->unchecked_bytes = 0;
    }
    pthread_mutex_unlock(&limits->lock);
    if (!is_due)
        return !is_full;

    is_full = quota_is_used_up(store, key->app);
    pthread_mutex_lock(&limits->lock);
    allowance_of(limits, key)->is_full = is_full;
    pthread_mutex_unlock(&limits->lock);
    return !is_full;
}
