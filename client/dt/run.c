/* The schedule of a run: which configuration each frame has, and whether its time is kept. */
#include <stdlib.h>

#include "client/dt/dt.h"

#define MAX_FRAME_MS 3600e3
#define MAX_IGNORED_IN_A_ROW 100

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static void shuffle_order(struct dt_run *run)
{
    for (uint32_t left = run->config_count; left > 1; left--) {
        uint64_t pick = next_random(&run->random) % left;
        uint32_t config = run->order[pick];
        run->order[pick] = run->order[left - 1];
        run->order[left - 1] = config;
    }
}

static bool add_new_configs(struct dt_run *run)
{
    for (uint32_t count = 1 + dt_zone_count(); run->config_count < count; run->config_count++) {
        uint32_t config = run->config_count;
        run->order[config] = config;
        run->times_ms[config] = calloc(run->settings.samples, sizeof(double));
        if (!run->times_ms[config])
            return false;
    }
    return true;
}

/* Rounds are compared with each other, so they must all have the same configurations. */
static bool takes_new_zones(const struct dt_run *run)
{
    return run->discovering || run->settings.rounds == 1;
}

uint32_t dt_round_start(const struct dt_run *run, uint32_t round)
{
    return round * run->settings.samples / run->settings.rounds;
}

static uint32_t block_frames(const struct dt_run *run, uint32_t round)
{
    return run->settings.warmup + dt_round_start(run, round + 1) - dt_round_start(run, round);
}

uint64_t dt_run_frames_total(const struct dt_run *run)
{
    const struct proto_dt_settings *settings = &run->settings;
    uint64_t configs = takes_new_zones(run) ? 1 + dt_zone_count() : run->config_count;
    uint64_t discovering = settings->rounds > 1 ? block_frames(run, 0) : 0;
    return discovering + configs * (settings->samples + settings->rounds * settings->warmup);
}

struct dt_run *dt_run_start(struct proto_dt_settings settings, uint64_t seed)
{
    if (settings.samples < settings.rounds)
        settings.samples = settings.rounds;
    struct dt_run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    run->settings = settings;
    run->random = seed;
    run->discovering = settings.rounds > 1;
    if (!add_new_configs(run)) {
        dt_run_free(run);
        return NULL;
    }
    dt_zones_apply(DT_BASELINE);
    return run;
}

static bool next_block(struct dt_run *run)
{
    if (takes_new_zones(run) && !add_new_configs(run)) {
        run->failure = "There is not enough memory for the samples.\n";
        return false;
    }
    run->frame = 0;
    if (run->discovering) {
        run->discovering = false;
    } else if (++run->block == run->config_count) {
        run->block = 0;
        if (++run->round == run->settings.rounds)
            return false;
    }
    if (run->block == 0)
        shuffle_order(run);
    dt_zones_apply(run->order[run->block]);
    return true;
}

bool dt_run_add_frame(struct dt_run *run, double frame_ms)
{
    /* Compared as bits, NaN and negative numbers are too large too, even under -ffast-math. */
    if (proto_from_double(frame_ms) > proto_from_double(MAX_FRAME_MS)) {
        run->frames_ignored++;
        if (++run->ignored_in_a_row == MAX_IGNORED_IN_A_ROW)
            run->failure = "100 frame times in a row were negative, over an hour or no number.\n";
        return !run->failure;
    }
    run->ignored_in_a_row = 0;
    run->frames_done++;
    if (!run->discovering && run->frame >= run->settings.warmup) {
        uint32_t sample = dt_round_start(run, run->round) + run->frame - run->settings.warmup;
        run->times_ms[run->order[run->block]][sample] = frame_ms;
    }
    return ++run->frame < block_frames(run, run->round) || next_block(run);
}

void dt_run_free(struct dt_run *run)
{
    for (uint32_t config = 0; run && config < run->config_count; config++)
        free(run->times_ms[config]);
    free(run);
}
