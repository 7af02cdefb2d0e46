#include "server/alerts/rules.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/array.h"

/* A version is compared with the one before on so many days, from the day of its release. */
#define WATCHED_DAYS 7
/* A version, or a day of one, with this many times fewer players than the best is only testers'. */
#define TESTERS_FACTOR 10

static const enum alert_kind kind_of_rate[RATES] = {
    [RATE_HICCUPS] = ALERT_WORSE_VERSION,
    [RATE_LOST_S] = ALERT_WORSE_VERSION,
    [RATE_FRAME_MS] = ALERT_WORSE_VERSION,
    [RATE_HANGS] = ALERT_MORE_HANGS,
    [RATE_ABNORMAL_ENDS] = ALERT_MORE_ABNORMAL_ENDS,
};

/* The players of a version or of some days, each with the sums of their sessions there. */
struct cohort {
    uint32_t version; /* NO_VERSION takes every session */
    int32_t first_day;
    int32_t last_day;

    size_t count;
    struct member {
        uint32_t player;
        int32_t first_day;
    } * members;
    struct ratio *rates[RATES]; /* of each member */
    double lost_rate;           /* their RATE_LOST_S together */
    int32_t release_day;
};

struct check {
    const struct recent *recent;
    const struct alert_settings *settings;
    uint32_t *places; /* of each player in the cohort that is being filled, from 1; otherwise 0 */
    struct symptoms symptoms;
};

static void symptoms_add(struct symptoms *list, struct symptom symptom)
{
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = symptom;
}

static bool cohort_has(const struct cohort *cohort, const struct recent_session *session)
{
    return (cohort->version == NO_VERSION || session->version == cohort->version) &&
           session->day >= cohort->first_day && session->day <= cohort->last_day;
}

static void clear_places(struct check *check, const struct cohort *cohort)
{
    for (size_t i = 0; i < cohort->count; i++)
        check->places[cohort->members[i].player] = 0;
}

/* The first day on which more players came than testers would, or else the cohort's first day. */
static int32_t release_day(const struct cohort *cohort)
{
    size_t arrivals[RECENT_DAYS] = {0}, most = 0, day = 0;
    for (size_t i = 0; i < cohort->count; i++)
        most = max_u64(most, ++arrivals[cohort->members[i].first_day - cohort->first_day]);
    while (arrivals[day] * TESTERS_FACTOR < most)
        day++;
    return cohort->first_day + (int32_t)day;
}

static void cohort_add(struct check *check, struct cohort *cohort,
                       const struct recent_session *session)
{
    uint32_t *place = &check->places[session->player];
    if (*place == 0) {
        cohort->members[cohort->count] = (struct member){session->player, session->day};
        for (enum rate rate = 0; rate < RATES; rate++)
            cohort->rates[rate][cohort->count] = session->rates[rate];
        *place = (uint32_t)++cohort->count;
        return;
    }
    if (session->day < cohort->members[*place - 1].first_day)
        cohort->members[*place - 1].first_day = session->day;
    for (enum rate rate = 0; rate < RATES; rate++) {
        cohort->rates[rate][*place - 1].sum += session->rates[rate].sum;
        cohort->rates[rate][*place - 1].per += session->rates[rate].per;
    }
}

static struct ratios cohort_rate(const struct cohort *cohort, enum rate rate)
{
    return (struct ratios){cohort->rates[rate], cohort->count};
}

/* It must have no more than `most` players. */
static struct cohort cohort_make(struct check *check, uint32_t version, int32_t first_day,
                                 int32_t last_day, size_t most)
{
    struct cohort cohort = {.version = version, .first_day = first_day, .last_day = last_day};
    cohort.members = xreallocarray(NULL, most, sizeof *cohort.members);
    for (enum rate rate = 0; rate < RATES; rate++)
        cohort.rates[rate] = xreallocarray(NULL, most, sizeof(struct ratio));
    for (size_t i = 0; i < check->recent->session_count; i++)
        if (cohort_has(&cohort, &check->recent->sessions[i]))
            cohort_add(check, &cohort, &check->recent->sessions[i]);
    clear_places(check, &cohort);
    cohort.lost_rate = evidence_rate(cohort_rate(&cohort, RATE_LOST_S));
    cohort.release_day = release_day(&cohort);
    return cohort;
}

static void cohort_free(struct cohort *cohort)
{
    for (enum rate rate = 0; rate < RATES; rate++)
        free(cohort->rates[rate]);
    free(cohort->members);
}

static void check_rates(struct check *check, enum alert_kind kind, const struct cohort *before,
                        const struct cohort *after)
{
    struct symptom symptom = {.kind = kind,
                              .version = after->version,
                              .baseline = before->version,
                              .day = after->last_day,
                              .players = after->count};
    bool is_worse = false;
    for (enum rate rate = 0; rate < RATES; rate++) {
        if (kind_of_rate[rate] != kind)
            continue;
        struct contrast *contrast = &symptom.rates[rate];
        *contrast = evidence_contrast(cohort_rate(before, rate), cohort_rate(after, rate));
        contrast->is_higher &=
            contrast->after >= contrast->before * (1 + check->settings->min_rise);
        is_worse |= contrast->is_higher;
    }
    if (is_worse)
        symptoms_add(&check->symptoms, symptom);
}

static void check_stability(struct check *check, const struct cohort *before,
                            const struct cohort *after)
{
    check_rates(check, ALERT_MORE_HANGS, before, after);
    check_rates(check, ALERT_MORE_ABNORMAL_ENDS, before, after);
}

static void check_day(struct check *check, int32_t day)
{
    size_t most = check->recent->player_count;
    struct cohort before = cohort_make(check, NO_VERSION, day - USUAL_DAYS, day - 1, most);
    struct cohort after = cohort_make(check, NO_VERSION, day, day, most);
    check_stability(check, &before, &after);
    cohort_free(&before);
    cohort_free(&after);
}

/* Each member's time lost to the stutter, for each hour played. The caller frees the items. */
static struct ratios stutter_losses(struct check *check, const struct cohort *cohort,
                                    const struct recent_stutter *stutter)
{
    struct ratios losses = {xcalloc(cohort->count, sizeof *losses.items), cohort->count};
    for (size_t i = 0; i < cohort->count; i++) {
        check->places[cohort->members[i].player] = (uint32_t)i + 1;
        losses.items[i].per = cohort->rates[RATE_LOST_S][i].per;
    }
    for (size_t i = 0; i < stutter->loss_count; i++) {
        const struct recent_session *session = &check->recent->sessions[stutter->losses[i].session];
        if (cohort_has(cohort, session))
            losses.items[check->places[session->player] - 1].sum += stutter->losses[i].lost_s;
    }
    clear_places(check, cohort);
    return losses;
}

void witnesses_add(struct witnesses *witnesses, uint32_t player)
{
    for (size_t i = 0; i < witnesses->count; i++)
        if (witnesses->players[i] == player)
            return;
    if (!witnesses_suffice(witnesses))
        witnesses->players[witnesses->count++] = player;
}

static bool is_seen(const struct recent *recent, const struct cohort *cohort,
                    const struct recent_stutter *stutter)
{
    struct witnesses witnesses = {0};
    for (size_t i = 0; i < stutter->loss_count && !witnesses_suffice(&witnesses); i++) {
        const struct recent_session *session = &recent->sessions[stutter->losses[i].session];
        if (cohort_has(cohort, session))
            witnesses_add(&witnesses, session->player);
    }
    return witnesses_suffice(&witnesses);
}

static size_t count_affected(struct ratios losses)
{
    size_t count = 0;
    for (size_t i = 0; i < losses.count; i++)
        count += losses.items[i].sum > 0;
    return count;
}

/* A baseline with little play may lack a stutter by chance, so this needs the test too. */
static bool is_beyond_baseline(struct check *check, const struct cohort *baseline,
                               const struct cohort *cohort, const struct recent_stutter *stutter)
{
    struct ratios before = stutter_losses(check, baseline, stutter);
    struct ratios after = stutter_losses(check, cohort, stutter);
    bool is_higher = evidence_contrast(before, after).is_higher;
    free(before.items);
    free(after.items);
    return is_higher;
}

/* Adds the stutter if it is large enough, and regressed or absent from the baseline. */
static void add_if_suspect(struct check *check, struct symptoms *suspects, size_t index,
                           const struct cohort *baseline, const struct cohort *cohort)
{
    const struct recent *recent = check->recent;
    const struct recent_stutter *stutter = &recent->stutters[index];
    if (!is_seen(recent, cohort, stutter))
        return;
    bool is_regressed = recent->is_resolved_in(recent, index, cohort->version);
    bool may_be_new = baseline && !is_seen(recent, baseline, stutter) &&
                      recent->could_show(recent, index, baseline->version);
    if (!is_regressed && !may_be_new)
        return;

    struct ratios losses = stutter_losses(check, cohort, stutter);
    double share = evidence_rate(losses) / cohort->lost_rate;
    if (isfinite(share) && share >= check->settings->stutter_share)
        symptoms_add(suspects,
                     (struct symptom){
                         .kind = is_regressed ? ALERT_REGRESSED_STUTTER : ALERT_NEW_STUTTER,
                         .version = cohort->version,
                         .baseline = is_regressed ? NO_VERSION : baseline->version,
                         .players = count_affected(losses),
                         .stutter = index,
                         .share = fmin(share, 1),
                     });
    free(losses.items);
}

static int largest_share_first(const void *a, const void *b)
{
    const struct symptom *x = a, *y = b;
    if (x->share != y->share)
        return x->share > y->share ? -1 : 1;
    return x->stutter < y->stutter ? -1 : 1;
}

/* Without a baseline, no stutter is new. */
static void check_stutters(struct check *check, const struct cohort *baseline,
                           const struct cohort *cohort)
{
    const struct recent *recent = check->recent;
    struct symptoms suspects = {0};
    for (size_t i = 0; i < recent->stutter_count; i++)
        add_if_suspect(check, &suspects, i, baseline, cohort);
    if (suspects.count > 0)
        qsort(suspects.items, suspects.count, sizeof *suspects.items, largest_share_first);
    for (size_t i = 0; i < suspects.count && i < MAX_CHECKED_STUTTERS; i++) {
        const struct symptom *suspect = &suspects.items[i];
        if (suspect->kind == ALERT_REGRESSED_STUTTER ||
            (baseline &&
             is_beyond_baseline(check, baseline, cohort, &recent->stutters[suspect->stutter])))
            symptoms_add(&check->symptoms, *suspect);
    }
    free(suspects.items);
}

static int most_players_first(const void *a, const void *b)
{
    const struct cohort *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return x->version < y->version ? -1 : 1;
}

static int in_order_of_release(const void *a, const void *b)
{
    const struct cohort *x = a, *y = b;
    if (x->release_day != y->release_day)
        return x->release_day < y->release_day ? -1 : 1;
    return x->version < y->version ? -1 : 1;
}

/* The latest of these releases that was not only for testers, or NULL. */
static const struct cohort *find_baseline(const struct cohort *releases, size_t count)
{
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = max_u64(most, releases[i].count);
    while (count > 0 && releases[count - 1].count * TESTERS_FACTOR < most)
        count--;
    return count ? &releases[count - 1] : NULL;
}

/* The versions with enough players, the oldest first. */
static struct cohort *find_releases(struct check *check, size_t *count)
{
    const struct recent *recent = check->recent;
    size_t *sessions = xcalloc(recent->version_count, sizeof *sessions);
    for (size_t i = 0; i < recent->session_count; i++)
        if (recent->sessions[i].version != NO_VERSION)
            sessions[recent->sessions[i].version]++;

    struct cohort *releases = xcalloc(recent->version_count, sizeof *releases);
    *count = 0;
    for (uint32_t version = 0; version < recent->version_count; version++) {
        if (sessions[version] < MIN_PLAYERS)
            continue;
        struct cohort cohort = cohort_make(check, version, recent->today - (RECENT_DAYS - 1),
                                           recent->today, sessions[version]);
        if (cohort.count >= MIN_PLAYERS)
            releases[(*count)++] = cohort;
        else
            cohort_free(&cohort);
    }
    free(sessions);
    qsort(releases, *count, sizeof *releases, most_players_first);
    while (*count > MAX_CHECKED_VERSIONS)
        cohort_free(&releases[--*count]);
    qsort(releases, *count, sizeof *releases, in_order_of_release);
    return releases;
}

static void check_releases(struct check *check)
{
    size_t count;
    struct cohort *releases = find_releases(check, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_watched = releases[i].release_day > check->recent->today - WATCHED_DAYS;
        const struct cohort *baseline = is_watched ? find_baseline(releases, i) : NULL;
        if (baseline) {
            check_rates(check, ALERT_WORSE_VERSION, baseline, &releases[i]);
            check_stability(check, baseline, &releases[i]);
        }
        check_stutters(check, baseline, &releases[i]);
    }
    for (size_t i = 0; i < count; i++)
        cohort_free(&releases[i]);
    free(releases);
}

struct symptoms rules_apply(const struct recent *recent, const struct alert_settings *settings)
{
    struct check check = {.recent = recent,
                          .settings = settings,
                          .places = xcalloc(recent->player_count, sizeof *check.places)};
    check_releases(&check);
    /* Yesterday's last sessions count only today. */
    check_day(&check, recent->today - 1);
    check_day(&check, recent->today);
    free(check.places);
    return check.symptoms;
}
