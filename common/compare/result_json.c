#include "common/compare/stutter_changes.h"

const char *const section_names[] = {[SECTION_OTHER] = "other", [SECTION_NONE] = "none"};

static const char *const side_keys[] = {"a", "b"};

static const char *const verdict_names[] = {
    [VERDICT_NO_CHANGE] = "no_change",
    [VERDICT_IMPROVEMENT] = "improvement",
    [VERDICT_TOO_LITTLE_DATA] = "too_little_data",
    [VERDICT_REGRESSION] = "regression",
};

static void add_estimate_json(cJSON *parent, const char *key, const struct estimate *estimate)
{
    cJSON *json = json_child(parent, key);
    json_add_float(json, "value", estimate->value);
    json_add_float(json, "low", estimate->low);
    json_add_float(json, "high", estimate->high);
}

static void add_section_json(cJSON *json, const struct section *section)
{
    for (size_t side = 0; side < 2; side++) {
        cJSON *extent = json_child(json, side_keys[side]);
        if (section->kind == SECTION_ALL || section->kind == SECTION_VALUE)
            json_add_count(extent, "sessions", section->extents[side].sessions);
        json_add_float(extent, "hours", section->extents[side].hours);
        json_add_count(extent, "frames", (uint64_t)section->extents[side].frames);
    }
    for (size_t i = 0; i < METRICS; i++) {
        const struct finding *finding = &section->findings[i];
        cJSON *metric = json_child(json_child(json, "metrics"), metrics[i].name);
        for (size_t side = 0; side < 2; side++)
            add_estimate_json(metric, side_keys[side], &finding->sides[side]);
        add_estimate_json(metric, "change_percent", &finding->change_percent);
        json_add_int(metric, "confidence_percent", finding->confidence_percent);
        json_add_text(metric, "verdict", verdict_names[section->verdicts[i]]);
    }
}

static void add_stutters_json(cJSON *json, const struct stutter_changes *changes)
{
    cJSON *list = json_add(json, "stutters", cJSON_CreateArray());
    for (size_t i = 0; i < changes->count; i++) {
        const struct stutter_change *change = &changes->items[i];
        cJSON *item = json_add(list, NULL, cJSON_CreateObject());
        stutter_add_brief_json(item, change->stutter);
        json_add_text(item, "change", change->is_new ? "new" : "worse");
        json_add_text(item, "verdict", verdict_names[change->verdict]);
        for (size_t side = 0; side < 2; side++) {
            const struct stutter_rate *rate = &change->sides[side];
            cJSON *figures = json_child(item, side_keys[side]);
            json_add_count(figures, "count", rate->count);
            json_add_float(figures, metrics[METRIC_HICCUPS].name, rate->hiccups_per_hour);
            json_add_float(figures, metrics[METRIC_TIME_LOST].name, rate->lost_s_per_hour);
        }
    }
}

cJSON *comparison_json(const struct comparison *comparison)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "verdict", verdict_names[comparison->verdict]);
    json_add_text(json, "family", family_names[comparison->question->family]);
    json_add_float(json, "min_change_percent", comparison->gate->min_change_percent);
    json_add(json, "warnings", cJSON_Duplicate(comparison->warnings, true));
    cJSON *over_budget = json_add(json, "over_budget", cJSON_CreateArray());
    for (size_t i = 0; i < METRICS; i++)
        if (comparison->over_budget[i])
            json_add_text(over_budget, NULL, metrics[i].name);
    cJSON *families = json_add(json, "worse_families", cJSON_CreateArray());
    for (enum family family = 0; family < FAMILIES; family++)
        if (comparison->family_is_worse[family])
            json_add_text(families, NULL, family_names[family]);
    for (size_t i = 0; i < 2; i++) {
        cJSON *side = json_child(json, side_keys[i]);
        json_add_text(side, "name", comparison->sides[i].name);
        json_add_count(side, "frames_not_covered", comparison->sides[i].uncovered_frames);
    }
    add_section_json(json, &comparison->sections[0]);

    if (comparison->stutters)
        add_stutters_json(json, comparison->stutters);

    json_add_text(json, "by", comparison->question->by);
    cJSON *groups = json_add(json, "groups", cJSON_CreateArray());
    for (size_t i = 1; i < comparison->section_count; i++) {
        const struct section *section = &comparison->sections[i];
        cJSON *group = json_add(groups, NULL, cJSON_CreateObject());
        if (section->kind == SECTION_VALUE)
            json_add_text(group, "value", section->value);
        else
            json_add_text(group, "rest", section_names[section->kind]);
        add_section_json(group, section);
    }
    return json;
}
