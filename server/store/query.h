/*
 * What the API asks of a store. It reads no events, but slices: each session's sums, by day, scene
 * and hardware. They are integers, so any selection of them adds up to exactly what the tools count
 * from the events. A store adds them up across sessions in its own way. The rules of store.h hold
 * here too.
 *
 * A store keeps every name that it is sent, and has no rule about forgery. The API bounds each of
 * its questions, and judges the answers.
 */
#ifndef SERVER_STORE_QUERY_H
#define SERVER_STORE_QUERY_H

#include "common/compare/side.h"
#include "common/stutters/totals.h"
#include "server/store/store.h"

/* The kinds of text that events are grouped by. Stores keep the numbers. */
enum dimension {
    DIMENSION_SCENE,
    DIMENSION_DEVICE,
    DIMENSION_GPU,
    HICCUP_DIMENSIONS, /* those above tell `hiccup` events apart too */
    DIMENSION_CPU = HICCUP_DIMENSIONS,
    DIMENSION_THRESHOLD,
    DIMENSION_SOURCE,
    DIMENSION_CPU_TIME_SOURCE,
    DIMENSION_PRESENT_TIME_SOURCE,
    DIMENSION_SAMPLE_RATE,
    SLICE_DIMENSIONS,
    DIMENSION_VERSION = SLICE_DIMENSIONS,
    DIMENSION_FILE,
    DIMENSION_STACK,
    DIMENSIONS,

    /* Totals can be grouped by these too. They have an id and no text, unless they say so. */
    KEY_DAY = DIMENSIONS,
    KEY_POOL,    /* session_pool() of the session's id */
    KEY_SESSION, /* the session's `key`, with its id as the text */
    KEYS,
};

/* A value of a dimension. The id 0 and the text "" mean that the event had none. */
struct name {
    uint64_t id;
    const char *text;
};

/* Days count from 1970, in UTC. A NULL text keeps everything. */
struct filter {
    int32_t first_day;
    int32_t last_day;
    const char *version;
    const char *names[HICCUP_DIMENSIONS];
    const char *session_id;
    /* Only for each_slice() and each_hiccup_slice(). Unless 0, keeps the pools below it. */
    unsigned pools;
};

struct session_info {
    uint64_t key; /* never 0 */
    const char *id;
    const char *player;
    const char *end_reason; /* "" without a session_end */
    struct name version;
    double sample_rate;
    int64_t started_ms;
};

/* What some events of a session add up to, in the `present` family. */
struct amounts {
    struct cell cell;      /* without a unit and a value */
    uint64_t worst_ns;     /* of the hiccups */
    uint64_t frames_total; /* the game's own count, if one of the events is the session_end */
    bool has_start;
};

/* The events of one session and day that agree in every name. It leaves out `hiccup` events. */
struct slice {
    const struct session_info *session;
    int32_t day;
    struct name names[SLICE_DIMENSIONS];
    struct amounts amounts;
};

/* The same for `hiccup` events. */
struct hiccup_slice {
    const struct session_info *session;
    int32_t day;
    struct name names[HICCUP_DIMENSIONS];
    struct name file;
    uint64_t stack_id;
    uint64_t count;
    uint64_t lost_ns;
    uint64_t worst_ns;
};

enum scan_flags {
    /* Without this, or a scene in the filter, windows stay whole and slices have no scene. */
    SCAN_SCENES = 1 << 0,
    SCAN_HISTOGRAMS = 1 << 1,
    /* Without this, slices have only the names of HICCUP_DIMENSIONS. */
    SCAN_ALL_NAMES = 1 << 2,
};

/* One of the keys that totals are grouped by. */
struct group_key {
    enum dimension dimension;

    /*
     * With `is_mapped`, each id in `from` becomes the id at the same place in `to`, and any other
     * becomes `otherwise`. The result has no text. Slices that map to ID_DROPPED are left out.
     */
    bool is_mapped;
    const uint64_t *from; /* each id at most once */
    const uint64_t *to;
    size_t count;
    uint64_t otherwise;
};

#define ID_DROPPED UINT64_MAX
#define MAX_GROUP_KEYS 2

/* Counts of distinct sessions. Each is judged by the sum of its slices within one total. */
struct session_counts {
    uint64_t all;

    /* The rest are 0 in totals of `hiccup` events. rollups/share.h defines them. */
    uint64_t with_frames;
    uint64_t with_hiccups;
    uint64_t slow;
    uint64_t uncovered_frames;
    uint64_t uncovered_frames_if_started; /* of those sessions whose session_start is among them */
};

/* The sum of the slices that agree in some keys. */
struct total {
    struct name names[MAX_GROUP_KEYS];
    struct cell cell; /* of `hiccup` events it has only what cell_add_hiccups() adds */
    uint64_t worst_ns;
    struct session_counts sessions;
    uint64_t players;
    bool players_estimated; /* it must then be within 2% */
};

/* A store may leave the parts of a total that were not asked for at 0. */
enum total_flags {
    TOTAL_HISTOGRAMS = 1 << 0,
    TOTAL_SESSIONS = 1 << 1,
    TOTAL_PLAYERS = 1 << 2,
    TOTAL_ONLY_SESSION_COUNT = 1 << 3, /* with TOTAL_SESSIONS: only `sessions.all` is needed */
};

/*
 * A GROUP BY over the slices that a filter keeps. Windows are split by scene if that is a key or in
 * the filter. Without keys there is one total, unless there is no slice.
 */
struct grouping {
    struct group_key keys[MAX_GROUP_KEYS];
    size_t key_count;
    enum total_flags flags;
    bool of_hiccups; /* hiccup slices, which lack the dimensions from CPU to sample rate */

    /*
     * Of more totals than this, those come that have the most played time, or for `hiccup` events
     * the most lost time. To bound its memory, a store may then also have missed some slices.
     */
    size_t limit;

    /* The totals come in any order, and on the caller's thread. */
    void (*take)(void *context, const struct total *total);
    void *context;
};

/* Which sessions a list wants. The sums are of the slices that the filter keeps. */
struct session_order {
    enum session_sort {
        SORT_STARTED,
        SORT_LOST,
        SORT_HICCUPS,
        SORT_PLAYED,
    } sort; /* the highest first; of equals the one that started last, and then the lowest id */
    enum session_kind {
        ONLY_SLOW,
        ONLY_HANGS,
        ONLY_ABNORMAL,
        ONLY_ANY,
    } only;
    size_t limit;
};

enum moment_value {
    MOMENT_AT_S,
    MOMENT_PLAYED_S,
    MOMENT_FRAMES,
    MOMENT_HICCUPS,
    MOMENT_LOST_MS,
    MOMENT_P50_MS,
    MOMENT_P99_MS,
    MOMENT_MAX_MS,
    MOMENT_THRESHOLD_MS,
    MOMENT_MEMORY_MIB,
    MOMENT_VALUES,
};

/* A window, a `hiccup` event or a hang, for a session's timeline. NaN is unknown. */
struct moment {
    enum moment_type {
        MOMENT_WINDOW,
        MOMENT_HICCUP,
        MOMENT_HANG,
    } type;
    enum proto_cause cause;
    const char *scene;
    uint64_t stack_id;
    double values[MOMENT_VALUES];
};

/* So many distinct players establish a version. */
#define ENOUGH_PLAYERS 5

struct version_info {
    struct name name;
    size_t players;                       /* from 1 to ENOUGH_PLAYERS */
    int64_t first_run_ms[ENOUGH_PLAYERS]; /* by each of its first players, ascending */
};

/* A version had a stack. The stack 0 says that its windows had hiccups. */
struct sighting {
    uint64_t stack_id;
    uint64_t version_id;
    uint64_t sessions; /* that had it */
};

/* An admin's note that a stutter was fixed. */
struct mark {
    const char *stutter_id;
    const char *version;
    uint64_t stack_id; /* one of the stutter's, by which the mark survives a change of the id */
};

/* Days count as in a filter. */
struct app_info {
    const char *name;
    bool has_events;
    int32_t first_day;
    int32_t last_day;
};

/*
 * One game's rollups at one instant, for one thread. After an error every read finds nothing, and
 * end() returns it. The text of a version_info or of a moment's scene lasts until end(). Whatever
 * else a callback is given lasts only until it returns.
 */
struct snapshot;

struct query_ops {
    /* Each game that has a key or an event, by name. */
    int (*each_app)(struct store *store, void (*take)(void *context, const struct app_info *app),
                    void *context);

    /* Returns -ENOENT if there is no such game. `info->name` becomes `app`. */
    int (*begin)(struct store *store, const char *app, struct snapshot **snapshot,
                 struct app_info *info);
    int (*end)(struct snapshot *snapshot);

    /* The slices of a session come one after another. */
    void (*each_slice)(struct snapshot *snapshot, const struct filter *filter,
                       enum scan_flags flags,
                       void (*take)(void *context, const struct slice *slice), void *context);
    void (*each_hiccup_slice)(struct snapshot *snapshot, const struct filter *filter,
                              void (*take)(void *context, const struct hiccup_slice *slice),
                              void *context);

    /* Answers each grouping. They come together so that a store can share or overlap their work. */
    void (*add_up)(struct snapshot *snapshot, const struct filter *filter,
                   const struct grouping *groupings, size_t count);

    /*
     * As each_slice() without flags, but it need only give the first sessions in that order. The
     * caller sorts them, so more may come. Returns how many sessions pass `only`.
     */
    uint64_t (*each_top_slice)(struct snapshot *snapshot, const struct filter *filter,
                               const struct session_order *order,
                               void (*take)(void *context, const struct slice *slice),
                               void *context);

    /*
     * Likewise as each_hiccup_slice(), for the `limit` sessions that lost the most time to those
     * stacks. Equals rank as in a session_order. Slices of other stacks may come too.
     */
    void (*each_top_hiccup_slice)(struct snapshot *snapshot, const struct filter *filter,
                                  const uint64_t *stack_ids, size_t stack_count, size_t limit,
                                  void (*take)(void *context, const struct hiccup_slice *slice),
                                  void *context);

    /* A session's first `limit`, in the order of their events. */
    void (*each_moment)(struct snapshot *snapshot, const char *session_id, size_t limit,
                        void (*take)(void *context, const struct moment *moment), void *context);

    /*
     * The game's versions on all days. At most `limit` come: first the filter's own and those of
     * marks, and then those with the most sessions.
     */
    void (*each_version)(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                         void (*take)(void *context, const struct version_info *version),
                         void *context);

    /*
     * The game's stacks, as sums that have only the texts of a cause, a stack and its holder. At
     * most `limit` come: first those of marks, next those seen on the filter's days, and otherwise
     * those of the most sessions and then the most lost time. With a session in the filter, only
     * that session's.
     */
    void (*each_stack)(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                       void (*take)(void *context, uint64_t id, const struct hiccup_sum *texts),
                       void *context);

    /* On all days. */
    void (*each_sighting)(struct snapshot *snapshot,
                          void (*take)(void *context, const struct sighting *sighting),
                          void *context);

    /* The oldest first. */
    void (*each_mark)(struct snapshot *snapshot,
                      void (*take)(void *context, const struct mark *mark), void *context);

    /*
     * In one transaction, removes the marks with the `old_ids`, and adds `mark` unless it is NULL.
     */
    int (*replace_marks)(struct store *store, const char *app, char *const *old_ids,
                         size_t old_count, const struct mark *mark);
};

#endif
