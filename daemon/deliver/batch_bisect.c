#include "daemon/deliver/batch_bisect.h"

#include "daemon/deliver/batch.h"

void batch_bisect_halve(struct batch_bisect *bisect, size_t count)
{
    bisect->max_events = count > 1 ? count / 2 : 1;
}

void batch_bisect_double(struct batch_bisect *bisect)
{
    bisect->max_events = bisect->max_events < BATCH_MAX_EVENTS ? 2 * bisect->max_events : 0;
}

static void clear_suspects(struct batch_bisect *bisect)
{
    bisect->suspect_id = 0;
    bisect->rounds = 0;
}

bool batch_bisect_accepted(struct batch_bisect *bisect, int64_t last_id)
{
    batch_bisect_double(bisect);
    /* A suspect was accepted, so the events were not the cause of the refusals. */
    if (last_id <= bisect->suspect_id)
        clear_suspects(bisect);
    if (!bisect->skipped_id)
        return false;
    if (last_id > bisect->skipped_id && bisect->rounds++ == 0)
        bisect->suspect_id = bisect->skipped_id;
    bisect->skipped_id = 0;
    return true;
}

enum batch_bisect_step batch_bisect_refused(struct batch_bisect *bisect, int64_t last_id,
                                            size_t count, unsigned enough_rounds)
{
    batch_bisect_halve(bisect, count);
    if (count > 1)
        return BATCH_BISECT_HALVED;
    if (last_id <= bisect->suspect_id && bisect->rounds >= enough_rounds)
        return BATCH_BISECT_REJECTED;
    /* The oldest waiting event is newer than every suspect, so no suspect is left. */
    if (last_id > bisect->suspect_id && !bisect->skipped_id)
        clear_suspects(bisect);
    if (last_id > bisect->skipped_id)
        bisect->skipped_id = last_id;
    return BATCH_BISECT_SKIPPED;
}
