#include "tests/support/steady_game.h"

static size_t report_count(const struct rig *rig)
{
    return json_array_size(receiver_events(rig->receiver, "performance_report"));
}

json_t *steady_game_next_report(const struct rig *rig)
{
    return rig_event(rig, "performance_report", report_count(rig) + 3);
}

json_t *steady_game_stop(const struct rig *rig, pid_t game)
{
    test_write_file(STEADY_GAME_STOP, "");
    ck_assert_int_eq(process_wait(game), 0);
    json_t *end = rig_event(rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_total"),
                     strtol(test_read_file(STEADY_GAME_OUTPUT), NULL, 10));
    assert_account_balances(end);
    return end;
}

void steady_game_finish(const struct rig *rig, pid_t game)
{
    json_t *end = steady_game_stop(rig, game);
    ck_assert_int_eq(get_int(end, "frames_lost"), 0);
    json_int_t reported = 0;
    for (size_t i = 0; i < report_count(rig); i++) {
        json_t *report = rig_event(rig, "performance_report", i);
        ck_assert_str_eq(get_text(report, "session_id"), get_text(end, "session_id"));
        ck_assert_double_gt(get_float(report, "system_used_memory"), 0);
        reported += get_int(report, "samples_amount");
    }
    ck_assert_int_eq(reported, get_int(end, "frames_reported"));
}
