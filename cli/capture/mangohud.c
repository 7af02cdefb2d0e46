/*
 * A MangoHud log states neither its unit nor whether its rows are frames, so the rows wait in a
 * temporary file until both are known.
 *
 * `elapsed` is read as a row is logged. With log_interval=0 that is in each frame, so its step from
 * row to row equals `frametime`. With any other interval a timer logs the latest frame's time.
 */
#include "cli/capture/csv.h"

/* MangoHud wrote µs until 0.6.8, and ms from 0.6.9. fps times frametime is near 1e6 or 1e3. */
#define PRODUCT_DIVIDE 31623

/* A step within this of its frame time was taken in the same call. A timer overshoots by more. */
#define EXACT_MS 0.02

/* A step may differ from its frame time by the larger of these before it contradicts it. */
#define TOLERANCE_MS 2.0
#define TOLERANCE_SHARE 0.1

/* How far the steps of a log of frames may drift from its frame times, in all. */
#define DRIFT_MS 2.0
#define DRIFT_SHARE 0.002

/* The first frame may have started this long before the log. */
#define HEAD_START_MS 100.0

struct mangohud {
    FILE *spool; /* of struct sample */
    uint64_t votes_ms, votes_us;
    double last_elapsed_ms;
};

struct sample {
    uint64_t line;
    double frametime; /* in the log's unit when spooled, and in ms when read back */
    double elapsed_ms;
    double step_ms;     /* since the previous row; NaN if unknown */
    double rounding_ms; /* of `elapsed`, which a spreadsheet may have saved as 1.23E+11 */
};

/* Moves through the samples, with the neighbours at hand. Those past either end are all NaN. */
struct cursor {
    struct parser *parser;
    FILE *spool;
    double ms_per_unit;
    bool steps_lag; /* each frame time matches the next row's step, not its own */
    struct sample previous, current, next;
};

static const struct sample no_sample = {0, NAN, NAN, NAN, 0};

static bool take(struct csv *csv, void *state)
{
    struct mangohud *log = state;
    bool is_first = !log->spool;
    if (is_first && !(log->spool = parser_open_spool(csv->parser)))
        return false;
    struct sample sample = {.line = csv->line, .frametime = csv_number(csv, COLUMN_FRAME_TIME)};
    double product = csv_number(csv, COLUMN_FPS) * sample.frametime;
    log->votes_us += product > PRODUCT_DIVIDE;
    log->votes_ms += product > 0 && product <= PRODUCT_DIVIDE;

    sample.elapsed_ms = csv_number(csv, COLUMN_ELAPSED) / 1e6;
    struct cell_number elapsed;
    if (cell_number(csv_text(csv, COLUMN_ELAPSED), &elapsed) && elapsed.exponent)
        sample.rounding_ms = pow(10, elapsed.exponent - (double)elapsed.decimals) / 1e6;
    /* `elapsed` starts again where two logs were joined. */
    bool has_step = !is_first && sample.elapsed_ms >= log->last_elapsed_ms;
    sample.step_ms = has_step ? sample.elapsed_ms - log->last_elapsed_ms : NAN;
    log->last_elapsed_ms = sample.elapsed_ms;
    return parser_write(csv->parser, log->spool, &sample, sizeof sample);
}

static bool advance(struct cursor *at)
{
    at->previous = at->current;
    at->current = at->next;
    if (!parser_read(at->parser, at->spool, &at->next, sizeof at->next))
        at->next = no_sample;
    at->next.frametime *= at->ms_per_unit;
    if (at->steps_lag)
        at->current.step_ms = at->next.step_ms;
    return at->current.line;
}

static void restart(struct cursor *at)
{
    at->current = at->next = no_sample;
    if (parser_rewind(at->parser, at->spool))
        advance(at);
}

static double excess_ms(const struct sample *sample)
{
    return sample->step_ms - sample->frametime;
}

static double rounding_ms(const struct cursor *at)
{
    return fmax(at->previous.rounding_ms, at->current.rounding_ms);
}

static bool is_contradicted(const struct cursor *at)
{
    const struct sample *sample = &at->current;
    /* Before the first frame, `frametime` is the time since the machine started. */
    if (isnan(sample->step_ms))
        return sample->frametime > sample->elapsed_ms + sample->rounding_ms + HEAD_START_MS;

    /* A row that was logged late has a step too long, and the next row one as much too short. */
    double excess = excess_ms(sample);
    double made_up = excess + (excess > 0 ? excess_ms(&at->next) : excess_ms(&at->previous));
    double tolerance = fmax(TOLERANCE_MS, TOLERANCE_SHARE * sample->frametime) + rounding_ms(at);
    return fabs(excess) > tolerance && !(fabs(made_up) <= tolerance);
}

/* Counts and sums of the rows that have both a step and a frame time. */
struct evidence {
    uint64_t steps;
    uint64_t exact, exact_if_lagging;
    uint64_t rounded; /* too coarsely for `exact` to mean anything */
    uint64_t contradicted;
    uint64_t steady;       /* the frame time changed, and the step did not follow */
    uint64_t after_repeat; /* a long frame that the timer sat out, logging the previous one again */
    double steps_ms;
    double agreed_ms, drift_ms; /* of the rows that are not contradicted */
};

static struct evidence weigh(struct cursor *at)
{
    struct evidence sum = {0};
    double repeats_ms = 0; /* how long the same frame time has been logged */
    for (restart(at); advance(at);) {
        const struct sample *sample = &at->current, *previous = &at->previous;
        double excess = excess_ms(sample);
        if (isnan(excess))
            continue;
        sum.steps++;
        sum.steps_ms += sample->step_ms;
        if (rounding_ms(at) > EXACT_MS) {
            sum.rounded++;
        } else {
            sum.exact += fabs(excess) <= EXACT_MS;
            sum.exact_if_lagging += fabs(sample->step_ms - previous->frametime) <= EXACT_MS;
            sum.steady += 2 * fabs(sample->step_ms - previous->step_ms) <
                          fabs(sample->frametime - previous->frametime);
        }
        if (is_contradicted(at)) {
            sum.contradicted++;
            bool on_time = fabs(sample->step_ms - previous->step_ms) <= TOLERANCE_MS;
            bool was_repeating = repeats_ms > 0 && repeats_ms + 2 * sample->step_ms >= -excess;
            sum.after_repeat += excess < 0 && on_time && was_repeating;
        } else {
            sum.agreed_ms += sample->frametime;
            sum.drift_ms += excess;
        }
        repeats_ms = sample->frametime == previous->frametime ? repeats_ms + sample->step_ms : 0;
    }
    return sum;
}

static bool is_sampled(const struct evidence *sum)
{
    uint64_t precise = sum->steps - sum->rounded;
    /* A timer can match a steady frame time exactly, until a long frame gives it away. */
    if (sum->after_repeat)
        return true;
    if (!sum->steps || 2 * sum->exact > precise)
        return false;
    /*
     * Under gamescope another process logs each frame a little later. Its steps are not exact, but
     * they follow the frame times and do not drift from them, as a timer's do.
     */
    double share = precise ? DRIFT_SHARE : TOLERANCE_SHARE;
    return 4 * sum->contradicted > sum->steps || 2 * sum->steady > precise ||
           fabs(sum->drift_ms) > DRIFT_MS + share * sum->agreed_ms;
}

static bool add_frames(struct parser *parser, const struct mangohud *log)
{
    if (!log->votes_ms && !log->votes_us)
        return parser_fail(parser, 0, "no row has an fps, which tells the unit of frametime");
    struct cursor at = {
        .parser = parser,
        .spool = log->spool,
        .ms_per_unit = log->votes_us > log->votes_ms ? 1e-3 : 1,
    };
    struct evidence evidence = weigh(&at);
    if (evidence.exact_if_lagging > evidence.exact &&
        2 * evidence.exact_if_lagging > evidence.steps) {
        at.steps_lag = true;
        evidence = weigh(&at);
    }
    if (is_sampled(&evidence))
        return parser_fail(parser, 0,
                           "this MangoHud log holds a sample every %.3g ms, not each frame, so it "
                           "cannot give hiccup counts; record it again with log_interval=0",
                           evidence.steps_ms / (double)evidence.steps);
    if (evidence.rounded == evidence.steps)
        parser->capture->doubt = "`elapsed` is missing, rounded or out of order, so these rows may "
                                 "be samples; the figures hold only if log_interval was 0";

    for (restart(&at); !parser_failed(parser) && advance(&at);) {
        if (at.current.frametime >= 0 && is_contradicted(&at))
            parser_leave_out(parser, at.current.line, OMISSION_CONTRADICTED);
        else
            parser_add(parser, row_with_interval(at.current.line, at.current.frametime));
    }
    return !parser_failed(parser);
}

static void finish(struct csv *csv, void *state)
{
    struct mangohud *log = state;
    if (!log->spool)
        return;
    if (!parser_failed(csv->parser))
        add_frames(csv->parser, log);
    fclose(log->spool);
}

const struct csv_format csv_mangohud = {
    .name = "MangoHud log",
    .state_size = sizeof(struct mangohud),
    .take = take,
    .finish = finish,
};
