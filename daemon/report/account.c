#include "daemon/report/account.h"

uint64_t account_frames(const struct account *account)
{
    return account->reported + account->tail + account->discarded + account->lost +
           account->invalid;
}

static void count_gaps_and_time(struct account *account, const struct window *window)
{
    account->lost += window->lost;
    account->missed += window->lost;
    account->invalid += window->invalid;
    account->played_ns += window_played_ns(window);
}

void account_report(struct account *account, const struct window *window, cJSON *properties)
{
    uint64_t began_ns = account->played_ns;
    count_gaps_and_time(account, window);
    if (!window_frames(window))
        return;
    json_add_float(properties, FIELD(session_played_seconds), (double)began_ns / 1e9);
    if (window->end == WINDOW_CUT_REPORT) {
        json_add_count(properties, FIELD(frames_missed), window->lost);
        account->discarded += window_frames(window);
        return;
    }
    json_add_count(properties, FIELD(report_index), account->reports);
    json_add_count(properties, FIELD(frames_missed), account->missed);
    account->missed = 0;
    if (window->end == WINDOW_SESSION_END) {
        account->tail += window_frames(window);
    } else {
        account->reported += window_frames(window);
        account->reports++;
    }
}

void account_discard(struct account *account, const struct window *window)
{
    count_gaps_and_time(account, window);
    account->discarded += window_frames(window);
}

void account_lose(struct account *account, const struct window *window)
{
    count_gaps_and_time(account, window);
    account->lost += window_frames(window);
    account->missed += window_frames(window);
}

void account_describe(const struct account *account, uint64_t frames_total, cJSON *properties)
{
    json_add_count(properties, FIELD(frames_total), frames_total);
    json_add_count(properties, FIELD(frames_reported), account->reported);
    json_add_count(properties, FIELD(frames_tail), account->tail);
    json_add_count(properties, FIELD(frames_discarded), account->discarded);
    json_add_count(properties, FIELD(frames_lost), account->lost);
    json_add_count(properties, FIELD(frames_invalid), account->invalid);
}
