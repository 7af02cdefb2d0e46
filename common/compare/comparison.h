/* From two counted sides to verdicts. */
#ifndef COMMON_COMPARE_COMPARISON_H
#define COMMON_COMPARE_COMPARISON_H

#include "common/base/json.h"
#include "common/compare/metrics.h"

#define DEFAULT_MIN_CHANGE_PERCENT 5

/* What counts as a regression. */
struct gate {
    double min_change_percent;
    bool has_budget[METRICS];
    double budgets[METRICS];
};

/* In rising order of precedence. */
enum verdict {
    VERDICT_NO_CHANGE,
    VERDICT_IMPROVEMENT,
    VERDICT_TOO_LITTLE_DATA,
    VERDICT_REGRESSION,
};

enum verdict verdict_of(const struct finding *finding, const struct gate *gate);

enum section_kind {
    SECTION_ALL,
    SECTION_VALUE,
    SECTION_OTHER, /* the rarer values together */
    SECTION_NONE,  /* events without the key */
};

extern const char *const section_names[]; /* of SECTION_OTHER and SECTION_NONE */

struct section {
    enum section_kind kind;
    const char *value;
    struct extent {
        uint64_t sessions; /* 0 if not counted */
        double hours;
        double frames;
        double fine_frames;
    } extents[2];
    struct finding findings[ALL_METRICS];
    enum verdict verdicts[ALL_METRICS];
};

struct comparison {
    const struct question *question;
    const struct gate *gate;
    const struct side *sides;
    struct value_counts groups;
    struct section sections[MAX_GROUPS + 3]; /* all events, then the groups */
    size_t section_count;
    bool over_budget[METRICS];
    bool family_is_worse[FAMILIES]; /* where the compared family does not show it */
    enum verdict verdict;
    cJSON *warnings;                  /* an array of sentences */
    struct stutter_changes *stutters; /* or NULL; see stutter_changes.h */
};

/* The three arguments must outlive the result. */
struct comparison *comparison_make(const struct question *question, const struct gate *gate,
                                   const struct side sides[2]);
void comparison_free(struct comparison *comparison);

/*
 * Adds a warning for each way in which the sides were not measured alike, and for worse families.
 */
void comparison_warn(struct comparison *comparison);

/* The result as `hiccup compare --json` prints it. The caller deletes it. */
cJSON *comparison_json(const struct comparison *comparison);

#endif
