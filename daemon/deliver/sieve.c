#include "daemon/deliver/sieve.h"

#include "daemon/deliver/batch.h"

void sieve_halve(struct sieve *sieve, size_t count)
{
    sieve->max_events = count > 1 ? count / 2 : 1;
}

bool sieve_accepted(struct sieve *sieve, int64_t last_id)
{
    sieve->max_events = sieve->max_events < BATCH_MAX_EVENTS ? 2 * sieve->max_events : 0;
    /* If one on its last try gets through, the fault was not in the events. */
    if (last_id <= sieve->last_try_id)
        sieve->last_try_id = 0;
    if (!sieve->passed_id)
        return false;
    if (last_id > sieve->passed_id)
        sieve->last_try_id = sieve->passed_id;
    sieve->passed_id = 0;
    return true;
}

enum sieve_step sieve_refused(struct sieve *sieve, int64_t last_id, size_t count)
{
    sieve_halve(sieve, count);
    if (count > 1)
        return SIEVE_HALVED;
    if (last_id <= sieve->last_try_id)
        return SIEVE_SET_ASIDE;
    if (last_id > sieve->passed_id)
        sieve->passed_id = last_id;
    return SIEVE_PASSED_OVER;
}
