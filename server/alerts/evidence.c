#include "server/alerts/evidence.h"

#include <math.h>

/* No player weighs more than the one of this rank. */
#define CAP_RANK 5
/* The chance that equal rates ever look different, however often they are tested. */
#define ALPHA 0.0002
/* Tunes the boundary. It is lowest at about twenty times this many players. */
#define MIXTURE_PLAYERS 20

/* The largest values so far, in descending order. */
struct largest {
    double values[CAP_RANK];
};

struct summary {
    double players;
    double per;
    double rate;
    double variance; /* of the rate, by the delta method */
};

static void largest_add(struct largest *largest, double value)
{
    size_t at = CAP_RANK - 1;
    if (value <= largest->values[at])
        return;
    for (; at > 0 && value > largest->values[at - 1]; at--)
        largest->values[at] = largest->values[at - 1];
    largest->values[at] = value;
}

/* All groups share one cap, since a cap of its own would cut a small group's rate the most. */
static struct ratio find_cap(const struct ratios *groups, size_t count)
{
    struct largest sums = {0}, pers = {0};
    for (const struct ratios *group = groups; group < groups + count; group++) {
        for (size_t i = 0; i < group->count; i++) {
            largest_add(&sums, group->items[i].sum);
            largest_add(&pers, group->items[i].per);
        }
    }
    return (struct ratio){sums.values[CAP_RANK - 1], pers.values[CAP_RANK - 1]};
}

/* Scales both terms alike, so that the player keeps their own rate. */
static struct ratio capped(struct ratio player, struct ratio cap)
{
    if (player.sum > cap.sum)
        player = (struct ratio){cap.sum, player.per * cap.sum / player.sum};
    if (player.per > cap.per)
        player = (struct ratio){player.sum * cap.per / player.per, cap.per};
    return player;
}

static struct summary summarize(struct ratios group, struct ratio cap)
{
    double players = 0, sum = 0, per = 0, squares = 0;
    for (size_t i = 0; i < group.count; i++) {
        struct ratio player = capped(group.items[i], cap);
        players += player.per > 0;
        sum += player.sum;
        per += player.per;
    }
    double rate = per > 0 ? sum / per : NAN;
    for (size_t i = 0; i < group.count; i++) {
        struct ratio player = capped(group.items[i], cap);
        double residual = player.sum - rate * player.per;
        squares += residual * residual;
    }
    return (struct summary){players, per, rate, squares / (per * per)};
}

/*
 * Of the difference between the rates. A small group `a` may have missed the slow machines or the
 * rare events, and then its rate and its variance are both too low. So it is taken to vary at least
 * as much as a part of `b` would that had as few players, or as little play.
 */
static double variance(struct summary a, struct summary b)
{
    return b.variance + fmax(a.variance, b.variance * fmax(b.players / a.players, b.per / a.per));
}

/* Robbins's normal mixture boundary, in standard errors. */
static double boundary(struct summary a, struct summary b)
{
    double information = a.players * b.players / (a.players + b.players) / MIXTURE_PLAYERS;
    return sqrt((1 + 1 / information) * log((1 + information) / (ALPHA * ALPHA)));
}

struct contrast evidence_contrast(struct ratios before, struct ratios after)
{
    struct ratio cap = find_cap((struct ratios[]){before, after}, 2);
    struct summary a = summarize(before, cap), b = summarize(after, cap);
    bool is_higher = a.players >= MIN_PLAYERS && b.players >= MIN_PLAYERS &&
                     b.rate - a.rate > boundary(a, b) * sqrt(variance(a, b));
    return (struct contrast){a.rate, b.rate, is_higher};
}

double evidence_rate(struct ratios players)
{
    return summarize(players, find_cap(&players, 1)).rate;
}
