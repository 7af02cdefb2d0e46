/*
 * What a comparison needs to know of one side. local.c counts it from events, and server.c has
 * ClickHouse count it. Both follow the tables here and sum integers, so they agree exactly.
 */
#ifndef CLI_COMPARE_TALLY_H
#define CLI_COMPARE_TALLY_H

#include "common/events/histogram.h"

struct compared_family {
    const char *name;
    const char *prefix;
};

struct question {
    const char *app; /* or NULL */
    const char *by;  /* a column, or NULL */
    const struct compared_family *family;
    int64_t since_s;
};

/* The events that count, then NULL. */
extern const char *const tally_events[];

/* Whether only a session_start has that column, which then holds for the whole session. */
bool tally_is_session_column(const char *column);

enum measure {
    MEASURE_PLAYED_S,
    MEASURE_FAMILY_S, /* played in windows that have times of the family */
    MEASURE_FRAMES,
    MEASURE_FINE_FRAMES, /* those in a histogram of the full scale */
    MEASURE_HICCUPS,
    MEASURE_LOST_MS,
    MEASURE_HANGS,
    MEASURE_ENDS,
    MEASURE_ABNORMAL_ENDS,
    MEASURE_CAUSES_S, /* played with causes on */
    MEASURE_CPU,
    MEASURE_SCHEDULER,
    MEASURE_IO,
    MEASURE_BLOCKED,
    MEASURE_GPU,
    MEASURE_SHADER,
    MEASURE_UNKNOWN,
    MEASURES,
};

/* Sums are in millionths, the precision of events. An event adds at most MEASURE_MAX. */
#define MEASURE_ONE 1000000
#define MEASURE_MAX 1000000000

/* Columns, in which a leading * stands for the family's prefix. */
struct measure_rule {
    const char *sum;       /* NULL counts events */
    const char *when;      /* only events that have this, */
    const char *starts[2]; /* and, if any is given, starting with one of these */
};

extern const struct measure_rule measure_rules[MEASURES];

#define HISTOGRAM_COLUMN "*frame_time_histogram"

/* With the prefix filled in. */
#define COLUMN_NAME_SIZE 64
const char *tally_column(const struct question *question, const char *name,
                         char out[COLUMN_NAME_SIZE]);

enum facet {
    FACET_APP,
    FACET_VERSION,
    FACET_THRESHOLD,
    FACET_SOURCE,
    FACET_CPU_TIME_SOURCE,
    FACET_GPU,
    FACET_CPU,
    FACET_DEVICE,
    FACET_GROUP, /* the question's `by` */
    FACETS,
};

/* NULL if the question has no use for that facet. */
const char *facet_column(const struct question *question, enum facet facet);

/* The commonest values of a facet, with the number of sessions in which each was seen. */
#define CENSUS_MAX_VALUES 1000
struct census {
    struct census_entry {
        char *value;
        uint64_t sessions;
    } * entries;
    size_t count;
};

void census_add(struct census *census, const char *value, uint64_t sessions);
/* Joins equal values, and puts the commonest first. */
void census_finish(struct census *census);
uint64_t census_sessions(const struct census *census, const char *value);
uint64_t census_total(const struct census *census);
void census_free(struct census *census);

/* The sums of one unit, for one value of `by`. */
struct cell {
    char *unit;
    char *value; /* "" for none */
    uint64_t sums[MEASURES];
    size_t first_slot;
    size_t slot_count;
    uint64_t *counts;
};

void cell_add_frames(struct cell *cell, size_t slot, uint64_t count);

struct cell_list {
    struct cell **items;
    size_t count;
};

struct cell *cell_list_add(struct cell_list *cells, const char *unit, const char *value);
void cell_list_free(struct cell_list *cells);

/*
 * A unit is what is resampled: a session. Past MAX_SINGLE_SESSIONS it is all the sessions whose
 * ids, being random, end in the same two characters, so that a fleet comes to 256 units.
 */
#define MAX_SINGLE_SESSIONS 500
#define POOL_ID_LENGTH 2

struct side {
    const char *name; /* an app version or a file; NULL for every version */
    bool is_file;
    struct census census[FACETS];
    struct cell_list cells;
};

uint64_t side_sessions(const struct side *side);
bool side_is_pooled(const struct side *side);
void side_free(struct side *side);

/* Adds up those cells whose value is wanted into one a unit, in a fixed order. */
struct cell_list side_units(const struct side *side,
                            bool (*wanted)(const void *context, const char *value),
                            const void *context);

/* The values of `by` that get a group each: the commonest of both sides. Free the result. */
#define MAX_GROUPS 30
struct census tally_groups(const struct side sides[2]);

#endif
