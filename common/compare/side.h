/*
 * The totals of one side of a comparison, A or B. count_rows.c adds them up from events, and
 * count_clickhouse.c has ClickHouse do it. Both follow the tables here and sum integers, so they
 * agree exactly.
 */
#ifndef COMMON_COMPARE_SIDE_H
#define COMMON_COMPARE_SIDE_H

#include "common/events/fields.h"
#include "common/events/histogram.h"
#include "common/stutters/hiccup_set.h"

/* As users type and read them. */
extern const char *const family_names[FAMILIES];

struct question {
    const char *app; /* or NULL */
    const char *by;  /* a column, or NULL */
    enum family family;
    int64_t since_s;
    bool stutters; /* also add up the `hiccup` events */
};

/* Whether a side's totals count such events. `hiccup` events repeat what their windows hold. */
bool is_counted_event(enum event_type type);

/* Whether only session_start has that column, whose value then applies to the whole session. */
bool is_session_column(const char *column);

/* The sums that are kept of every family, to notice a change in one that was not asked for. */
enum family_measure {
    FAMILY_MEASURE_PLAYED_S,
    FAMILY_MEASURE_FRAMES,
    FAMILY_MEASURE_TOTAL_MS,
    FAMILY_MEASURE_HICCUPS,
    FAMILY_MEASURES,
};

/* The sums that the metrics are computed from. */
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
    MEASURE_FIRST_FAMILY,
    MEASURES = MEASURE_FIRST_FAMILY + FAMILIES * FAMILY_MEASURES,
};

#define MEASURE_OF(family, name) \
    (MEASURE_FIRST_FAMILY + (family)*FAMILY_MEASURES + FAMILY_MEASURE_##name)

/* Sums are in millionths, the precision of events. An event adds at most MEASURE_MAX. */
#define MEASURE_ONE 1000000
#define MEASURE_MAX 1000000000

/* What each event adds to a measure. */
struct measure_rule {
    const struct event_field *sum;   /* the field to add; NULL adds 1 */
    const struct event_field *times; /* if set, a whole number that multiplies `sum` */
    const struct event_field *when;  /* if set, only events that have this field count */
    const char *starts[2];           /* if set, `when` must also start with one of these */
};

extern const struct measure_rule measure_rules[MEASURES];
extern const struct event_field *const histogram_field;

/* Whether the parts of a split window hold the measure. If not, it counts for the event's value. */
bool measure_is_in_parts(enum measure measure);

/* The family whose fields a measure reads. */
enum family measure_family(enum family asked, enum measure measure);

/* The field's column, with the family's prefix if it takes one. "" for NULL. */
struct field_name family_column(enum family family, const struct event_field *field);

/* Columns by whose values sessions are counted, to form groups or warn that the sides differ. */
enum facet {
    FACET_APP,
    FACET_VERSION,
    FACET_THRESHOLD,
    FACET_SOURCE,
    FACET_CPU_TIME_SOURCE,
    FACET_PRESENT_TIME_SOURCE,
    FACET_GPU,
    FACET_CPU,
    FACET_DEVICE,
    FACET_GROUP, /* the question's `by`; it must come last */
    FACETS,
};

/* Returns NULL if the question does not use that facet. */
const char *facet_column(const struct question *question, enum facet facet);

/* The commonest values of a facet, with the number of sessions in which each was seen. */
#define MAX_FACET_VALUES 1000
struct value_counts {
    struct value_count {
        char *value;
        uint64_t sessions;
    } * entries;
    size_t count;
};

void value_counts_add(struct value_counts *counts, const char *value, uint64_t sessions);
/* Joins equal values, and puts the commonest first. */
void value_counts_finish(struct value_counts *counts);
uint64_t value_counts_get(const struct value_counts *counts, const char *value);
uint64_t value_counts_total(const struct value_counts *counts);
void value_counts_free(struct value_counts *counts);

/* The sums of one unit, for one value of `by`. */
struct cell {
    char *unit;
    char *value; /* "" for none */
    uint64_t sums[MEASURES];
    struct histogram_range frames;
};

void cell_add(struct cell *sum, const struct cell *cell);
void cell_add_hiccups(struct cell *cell, const struct hiccup_sum *sum);

struct cell_list {
    struct cell **items;
    size_t count;
};

struct cell *cell_list_add(struct cell_list *cells, const char *unit, const char *value);
void cell_list_free(struct cell_list *cells);

/*
 * The bootstrap resamples units, and a unit is normally one session. Above MAX_SINGLE_SESSIONS,
 * sessions are pooled by the last two characters of their random ids, which gives 256 units.
 */
#define MAX_SINGLE_SESSIONS 500
#define POOL_ID_LENGTH 2

struct side {
    const char *name; /* an app version or a file; NULL for every version */
    bool is_file;
    struct value_counts facets[FACETS];
    struct cell_list cells;
    /* See coverage.h. With `since_s`, only of the sessions whose session_start was counted. */
    uint64_t uncovered_frames;

    struct hiccup_set hiccups;      /* without windows */
    struct cell_list variant_cells; /* their values are those that side_add_hiccups() returns */
};

struct variant_name {
    char text[24];
};

/* Returns the index of the hiccups' variant as text, or "" if they explain nothing. */
struct variant_name side_add_hiccups(struct side *side, const struct hiccup_sum *sum);

uint64_t side_sessions(const struct side *side);
bool side_is_pooled(const struct side *side);

/* The id itself, or its end once the side has enough sessions to be pooled. */
const char *side_unit_of(const struct side *side, const char *session_id);

void side_free(struct side *side);

/*
 * Returns one cell for each unit, sorted by unit: the sum of its `cells` whose value is `wanted`.
 */
struct cell_list side_units(const struct side *side, const struct cell_list *cells,
                            bool (*wanted)(const void *context, const char *value),
                            const void *context);

/* The values of `by` that get a group each: the commonest of both sides. Free the result. */
#define MAX_GROUPS 30
struct value_counts commonest_groups(const struct side sides[2]);

#endif
