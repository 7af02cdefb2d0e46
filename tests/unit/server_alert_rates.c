/*
 * How often alerts are right, in simulated months of releases with the default settings. The soak
 * case prints the table of docs/server-alerts.md.
 */
#include <math.h>

#include "common/base/array.h"
#include "common/base/sort.h"
#include "server/alerts/rules.h"
#include "tests/support/distributions.h"
#include "tests/support/test.h"

#define FIRST_RELEASE_DAY RECENT_DAYS
#define MONTH_DAYS 30
#define SESSIONS_PER_DAY 1000
#define SPREAD 0.7       /* the standard deviation of the logarithm of the hiccup rate */
#define ROLLOUT_DAYS 0.5 /* the mean time until a player has a release */
#define STUTTERS 10

struct world {
    const char *name;
    unsigned release_days; /* between two releases */
    unsigned regulars; /* who play all sessions, each at a rate of their own; 0 is new players */
    bool any_rise;     /* with min_rise = 0, which leaves all to the statistical test */
};

static const struct world worlds[] = {
    {"Weekly releases", 7, 0, false},
    {"Weekly releases, 300 regular players", 7, 300, false},
    {"Daily releases", 1, 0, false},
    {"Weekly releases, `min_rise = 0`", 7, 0, true},
};

struct run {
    const struct world *world;
    uint64_t seed;
    double first_release_day;
    uint32_t doubled_version; /* this one and all later ones have twice the hiccups */
    double next_start_day;
    struct recent recent;
};

static double release_day(const struct run *run, uint32_t version)
{
    return run->first_release_day + (version - 1.0) * run->world->release_days;
}

static uint32_t version_on(const struct run *run, double day)
{
    return (uint32_t)fmax(0, 1 + floor((day - run->first_release_day) / run->world->release_days));
}

/* Each stutter is three times as rare as the one before, so a version often lacks the last ones. */
static double add_hiccups(struct run *run, unsigned count)
{
    double lost_s[STUTTERS] = {0}, all_s = 0;
    for (unsigned i = 0; i < count; i++)
        lost_s[(size_t)fmin(STUTTERS - 1, -log(uniform(&run->seed)) / log(3))] +=
            0.03 * log_normal(&run->seed, 0.8);
    for (size_t i = 0; i < STUTTERS; i++) {
        struct recent_stutter *stutter = &run->recent.stutters[i];
        if (lost_s[i] == 0)
            continue;
        stutter->losses = array_grow(stutter->losses, stutter->loss_count, sizeof *stutter->losses);
        stutter->losses[stutter->loss_count++] =
            (struct loss){run->recent.session_count, lost_s[i]};
        all_s += lost_s[i];
    }
    return all_s;
}

/* As in unit/comparison: about 20 minutes with 60 hiccups an hour, and the odd hang and crash. */
static void add_session(struct run *run, double day)
{
    struct recent *recent = &run->recent;
    uint64_t *seed = &run->seed;
    unsigned regulars = run->world->regulars;
    uint32_t player =
        regulars ? (uint32_t)test_random_below(seed, regulars) : recent->player_count++;
    uint64_t regular_seed = player + (uint64_t)(run->first_release_day * 1e9);
    uint64_t *machine = regulars ? &regular_seed : seed;
    double rate = 60 * log_normal(machine, SPREAD), frame_ms = 16.7 * log_normal(machine, 0.2);
    double fragility = log_normal(machine, SPREAD);

    uint32_t version = version_on(run, day + ROLLOUT_DAYS * log(uniform(seed)));
    double hours = log_normal(seed, 0.5) / 3;
    unsigned hiccups = poisson(seed, hours * rate * (version >= run->doubled_version ? 2 : 1));
    struct recent_session session = {.player = player, .version = version, .day = (int32_t)day};
    session.rates[RATE_HICCUPS] = (struct ratio){hiccups, hours};
    session.rates[RATE_LOST_S] = (struct ratio){add_hiccups(run, hiccups), hours};
    session.rates[RATE_HANGS] = (struct ratio){poisson(seed, hours * 0.2 * fragility), hours};
    session.rates[RATE_ABNORMAL_ENDS] = (struct ratio){uniform(seed) < 0.05 * fragility, hours};
    session.rates[RATE_FRAME_MS] = (struct ratio){hours * 3.6e6, hours * 3.6e6 / frame_ms};
    recent->sessions = array_grow(recent->sessions, recent->session_count, sizeof session);
    recent->sessions[recent->session_count++] = session;
}

/* The arrays keep their memory, which array_grow() allows. */
static void forget_old_sessions(struct recent *recent)
{
    size_t old = 0;
    while (old < recent->session_count && recent->sessions[old].day <= recent->today - RECENT_DAYS)
        old++;
    if (old == 0)
        return;
    recent->session_count -= old;
    memmove(recent->sessions, recent->sessions + old,
            recent->session_count * sizeof *recent->sessions);
    for (struct recent_stutter *stutter = recent->stutters; stutter < recent->stutters + STUTTERS;
         stutter++) {
        size_t kept = 0;
        for (size_t i = 0; i < stutter->loss_count; i++)
            if (stutter->losses[i].session >= old)
                stutter->losses[kept++] =
                    (struct loss){stutter->losses[i].session - old, stutter->losses[i].lost_s};
        stutter->loss_count = kept;
    }
}

static bool always(const struct recent *recent, size_t stutter, uint32_t version)
{
    (void)recent, (void)stutter, (void)version;
    return true;
}

static bool never(const struct recent *recent, size_t stutter, uint32_t version)
{
    return !always(recent, stutter, version);
}

static struct symptoms check_at(struct run *run, const struct settings *settings, double day)
{
    while (run->next_start_day <= day - (double)settings->alert_delay_ns / (86400.0 * NS_PER_S)) {
        add_session(run, run->next_start_day);
        run->next_start_day -= log(uniform(&run->seed)) / SESSIONS_PER_DAY;
    }
    run->recent.today = (int32_t)day;
    run->recent.version_count = version_on(run, day) + 1;
    forget_old_sessions(&run->recent);
    return rules_apply(&run->recent, &settings->alerts);
}

/*
 * For identical builds, returns the days until any alert in the month. Otherwise one release of the
 * month is doubled, and it returns the days until that is called worse. Infinite if none comes.
 * To save time, it runs only one in `stride` of the server's checks.
 */
static double simulate(const struct world *world, bool doubles, uint64_t seed, unsigned stride)
{
    struct settings *settings = settings_load(NULL, &(struct buffer){0});
    if (world->any_rise)
        settings->alerts.min_rise = 0;
    struct recent_stutter stutters[STUTTERS] = {0};
    struct run run = {
        .world = world,
        .seed = seed,
        .recent = {.player_count = world->regulars,
                   .stutters = stutters,
                   .stutter_count = STUTTERS,
                   .could_show = always,
                   .is_resolved_in = never},
    };
    run.first_release_day = FIRST_RELEASE_DAY + uniform(&run.seed);
    uint32_t chosen = 1 + (uint32_t)test_random_below(&run.seed, MONTH_DAYS / world->release_days);
    run.doubled_version = doubles ? chosen : UINT32_MAX;

    double start = release_day(&run, doubles ? chosen : 1), days = INFINITY;
    double step = stride * (double)settings->alert_interval_ns / (86400.0 * NS_PER_S);
    for (unsigned check = 1; isinf(days) && check * step <= (doubles ? 1 : MONTH_DAYS); check++) {
        struct symptoms symptoms = check_at(&run, settings, start + check * step);
        for (const struct symptom *at = symptoms.items; at < symptoms.items + symptoms.count; at++)
            if (!doubles || (at->kind == ALERT_WORSE_VERSION && at->version == chosen))
                days = check * step;
        free(symptoms.items);
    }
    for (size_t i = 0; i < STUTTERS; i++)
        free(stutters[i].losses);
    free(run.recent.sessions);
    settings_free(settings);
    return days;
}

START_TEST(a_doubled_rate_alerts_within_a_day_and_identical_builds_do_not)
{
    for (uint64_t seed = 1; seed <= (SANITIZED ? 1 : 4); seed++) {
        ck_assert_double_le(simulate(&worlds[_i], true, seed, 8), 1);
        ck_assert_double_infinite(simulate(&worlds[_i], false, seed, SANITIZED ? 192 : 96));
    }
}

#define RUNS 100

START_TEST(alerts_keep_their_error_rates_over_many_months)
{
    double days[RUNS];
    unsigned false_alarms = 0, caught = 0;
    for (unsigned run = 0; run < RUNS; run++) {
        false_alarms += !isinf(simulate(&worlds[_i], false, 1000 + run, 4));
        days[run] = simulate(&worlds[_i], true, 2000 + run, 1);
        caught += days[run] <= 1;
    }
    sort_doubles(days, RUNS);
    printf("| %s | %u of %d | %u of %d | %.1f |\n", worlds[_i].name, false_alarms, RUNS, caught,
           RUNS, 24 * days[RUNS / 2]);
    ck_assert_uint_lt(100 * false_alarms, 5 * RUNS);
    ck_assert_uint_ge(100 * caught, 95 * RUNS);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, a_doubled_rate_alerts_within_a_day_and_identical_builds_do_not, 0,
                        2);
    tcase_add_loop_test(soak, alerts_keep_their_error_rates_over_many_months, 0, COUNT_OF(worlds));
}
