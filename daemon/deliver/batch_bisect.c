#include "daemon/deliver/batch_bisect.h"

#include "daemon/deliver/batch.h"

void sieve_halve(struct sieve *sieve, size_t count)
{
    sieve->max_events = count > 1 ? count / 2 : 1;
}

static void clear_suspects(struct sieve *sieve)
{
    sieve->suspect_id = 0;
    sieve->rounds = 0;
}

bool sieve_accepted(struct sieve *sieve, int64_t last_id)
{
    sieve->max_events = sieve->max_events < BATCH_MAX_EVENTS ? 2 * sieve->max_events : 0;
    /* If a suspect gets through, the fault was not in the events. */
    if (last_id <= sieve->suspect_id)
        clear_suspects(sieve);
    if (!sieve->passed_id)
        return false;
    if (last_id > sieve->passed_id && sieve->rounds++ == 0)
        sieve->suspect_id = sieve->passed_id;
    sieve->passed_id = 0;
    return true;
}

enum sieve_step sieve_refused(struct sieve *sieve, int64_t last_id, size_t count,
                              unsigned enough_rounds)
{
    sieve_halve(sieve, count);
    if (count > 1)
        return SIEVE_HALVED;
    if (last_id <= sieve->suspect_id && sieve->rounds >= enough_rounds)
        return SIEVE_SET_ASIDE;
    /* The oldest that waits is no suspect, so none is left. */
    if (last_id > sieve->suspect_id && !sieve->passed_id)
        clear_suspects(sieve);
    if (last_id > sieve->passed_id)
        sieve->passed_id = last_id;
    return SIEVE_PASSED_OVER;
}
