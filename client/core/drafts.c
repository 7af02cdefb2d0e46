/* A session's pool of drafts. The lowest free one is taken, so few pages are ever touched. */
#include "client/core/client.h"

struct draft *draft_take(struct session *session)
{
    for (size_t i = 0; i < DRAFTS; i++)
        if (!session->draft_taken[i] && !atomic_exchange(&session->draft_taken[i], true))
            return &session->drafts[i];
    return NULL;
}

void draft_free(struct session *session, struct draft *draft)
{
    session->draft_taken[draft - session->drafts] = false;
}
