#include "tests/support/own_game.h"

#include <hiccup.h>

struct rig rig;

void game_start(const char *settings)
{
    rig = rig_start(settings);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
}

json_t *game_finish(void)
{
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    return end;
}

void game_stop_rig(void)
{
    rig_stop(&rig);
}

void game_stall(int cause, uint64_t ns)
{
    hiccup_note_stall(cause, ns);
    hiccup_frame_submit(MS(1), ns);
}
