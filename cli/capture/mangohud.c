#include "cli/capture/mangohud.h"

#include <math.h>

/* MangoHud wrote µs until 0.6.8, and ms from 0.6.9, under the same header. */
static const double ns_per_unit[2] = {1e6, 1e3};

/* fps times frametime is near 1e3 for ms, and near 1e6 for µs. This lies between them. */
#define PRODUCT_DIVIDE 31623

static bool roughly_equal(double a, double b)
{
    return fabs(a - b) <= 0.1 * b;
}

void mangohud_observe(struct mangohud *log, double fps, double frametime, double elapsed_ns)
{
    if (fps > 0 && frametime > 0)
        log->votes[fps * frametime > PRODUCT_DIVIDE]++;

    double step_ns = elapsed_ns - log->last_elapsed_ns;
    if (log->has_last && step_ns >= 0 && frametime >= 0) {
        log->steps++;
        log->steps_ns += step_ns;
        log->frametimes += frametime;
        for (size_t unit = 0; unit < 2; unit++)
            log->steps_matched[unit] +=
                roughly_equal(step_ns, frametime * ns_per_unit[unit]) ||
                roughly_equal(step_ns, log->last_frametime * ns_per_unit[unit]);
    }
    log->last_elapsed_ns = elapsed_ns;
    log->last_frametime = frametime;
    log->has_last = true;
}

bool mangohud_conclude(const struct mangohud *log, struct parser *parser)
{
    if (!log->votes[0] && !log->votes[1] && parser->capture->stream_count)
        return parser_fail(parser, 0, "no row has an fps, which tells the unit of frametime");
    size_t unit = log->votes[1] > log->votes[0];
    parser->capture->ns_per_unit = ns_per_unit[unit];

    /* The sums still agree once a spreadsheet has rounded `elapsed` to 1.23E+11. */
    if (2 * log->steps_matched[unit] >= log->steps ||
        roughly_equal(log->steps_ns, log->frametimes * ns_per_unit[unit]))
        return true;
    return parser_fail(parser, 0,
                       "this MangoHud log holds a sample every %.3g ms, not each frame, so it "
                       "cannot give hiccup counts; record it again with log_interval=0",
                       log->steps_ns / (double)log->steps / 1e6);
}
