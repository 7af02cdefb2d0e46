/* What hiccup.dll costs a game under Wine. */
#include "tests/support/sample.h"
#include "tests/support/table.h"
#include "tests/windows/wine_rig.h"

#define LAUNCHES 9

/* Adds each number that the game prints on a line of its own. */
static void play(const char *steps, struct sample *sample)
{
    if (wine_wait(wine_start(steps), 0) != 0)
        test_fail("the game failed:\n%s", test_read_file("game.err"));
    char *end;
    for (const char *at = test_read_file("game.out");; at = end) {
        double value = strtod(at, &end);
        if (end == at || *end != '\r')
            return;
        sample_add(sample, value);
    }
}

int main(void)
{
    sandbox_enter();
    wine_reserve_prefix();
    wine_install();
    wine_build_game("night_drive.c");
    static struct sample frame_ns, start_ms;
    play("connect measure", &frame_ns);
    for (int i = 0; i < LAUNCHES; i++)
        play("connect start_time", &start_ms);
    wine_remove_prefix();

    table_section("Under Wine");
    table_add("A frame: `begin` and `end`, ns", .ours = sample_text(&frame_ns, 0));
    table_add("`hiccup_start_daemon`, ms", .ours = sample_text(&start_ms, 1));
    return 0;
}
