/* The stutters that are new or worse in B. docs/compare.md has the rules. */
#ifndef COMMON_COMPARE_STUTTER_CHANGES_H
#define COMMON_COMPARE_STUTTER_CHANGES_H

#include "common/compare/comparison.h"
#include "common/stutters/stutters.h"

/* At most this many of B's stutters are examined: those that lost the most time. */
#define MAX_STUTTERS_COMPARED 30

struct stutter_change {
    const struct stutter *stutter; /* B's */
    bool is_new;                   /* A has no stutter with its id */
    enum verdict verdict;          /* a regression, or too little data */
    struct stutter_rate {
        uint64_t count;
        double hiccups_per_hour;
        double lost_s_per_hour;
    } sides[2];
};

struct stutter_changes {
    struct stutters sides[2];
    struct stutter_change items[MAX_STUTTERS_COMPARED];
    size_t count;
};

/*
 * Sets `comparison->stutters`, and may add a warning. The question must have asked for stutters, in
 * the present family. The cache must outlive the comparison.
 */
void comparison_find_stutters(struct comparison *comparison, struct symbol_cache *cache);

void stutter_changes_free(struct stutter_changes *changes);

#endif
