/* Which alerts a game's recent sessions call for. The rules keep no state and read no store. */
#ifndef SERVER_ALERTS_RULES_H
#define SERVER_ALERTS_RULES_H

#include "server/alerts/evidence.h"
#include "server/base/settings.h"

/* The rules see the sessions that started on so many days, of which today is the last. */
#define RECENT_DAYS 14
/* A day is compared with this many days before it. */
#define USUAL_DAYS 7

/*
 * These bound the time of a check, since anyone can make up versions and stutters. The versions
 * with the most players are checked, and of each the stutters with the largest share.
 */
#define MAX_CHECKED_VERSIONS 50
#define MAX_CHECKED_STUTTERS 100

#define NO_VERSION UINT32_MAX

/* What fewer players report may be forged, so it counts as not seen. */
#define ENOUGH_WITNESSES 5

/* The first distinct players who reported something. All zero is none. */
struct witnesses {
    uint32_t players[ENOUGH_WITNESSES];
    size_t count;
};

void witnesses_add(struct witnesses *witnesses, uint32_t player);

static inline bool witnesses_suffice(const struct witnesses *witnesses)
{
    return witnesses->count == ENOUGH_WITNESSES;
}

enum rate {
    RATE_HICCUPS, /* for each hour played, as are the next three */
    RATE_LOST_S,
    RATE_HANGS,
    RATE_ABNORMAL_ENDS,
    RATE_FRAME_MS,
    RATES,
};

struct recent_session {
    uint32_t player;  /* below `player_count` */
    uint32_t version; /* below `version_count`, or NO_VERSION */
    int32_t day;      /* on which it started */
    struct ratio rates[RATES];
};

/* The time that sessions lost to one stutter. A session may come several times. */
struct recent_stutter {
    struct loss {
        size_t session;
        double lost_s;
    } * losses;
    size_t loss_count;
};

struct recent {
    int32_t today;
    struct recent_session *sessions;
    size_t session_count;
    uint32_t player_count;
    uint32_t version_count; /* the versions are numbered in the order of server/api/versions.h */
    struct recent_stutter *stutters;
    size_t stutter_count;

    /* Whether that version's events would tell of the stutter if it had it. */
    bool (*could_show)(const struct recent *recent, size_t stutter, uint32_t version);
    /* Whether the stutter is marked resolved in that version or an earlier one. */
    bool (*is_resolved_in)(const struct recent *recent, size_t stutter, uint32_t version);
};

enum alert_kind {
    ALERT_WORSE_VERSION,
    ALERT_MORE_HANGS,
    ALERT_MORE_ABNORMAL_ENDS,
    ALERT_NEW_STUTTER,
    ALERT_REGRESSED_STUTTER,
    ALERT_TEST,
    ALERT_KINDS,
};

/* A reason for an alert. */
struct symptom {
    enum alert_kind kind;
    uint32_t version;  /* NO_VERSION if it is about `day` */
    uint32_t baseline; /* the version before, or NO_VERSION */
    int32_t day;
    size_t players; /* of the version or the day, or who had the stutter */

    struct contrast rates[RATES]; /* those that `is_higher` are the reason */
    size_t stutter;
    double share; /* of the version's lost time, that went to the stutter */
};

struct symptoms {
    struct symptom *items; /* the caller frees them */
    size_t count;
};

struct symptoms rules_apply(const struct recent *recent, const struct alert_settings *settings);

#endif
