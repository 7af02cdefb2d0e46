/* What the routes of one game share: the filters, the snapshot, and how they fail. */
#ifndef SERVER_API_CALL_H
#define SERVER_API_CALL_H

#include "server/http/request.h"
#include "server/store/query.h"

struct call {
    struct request *request;
    const struct query_ops *queries;
    struct snapshot *snapshot;
    struct app_info app;
    struct filter filter;

    unsigned error_status; /* 0 until call_fail() */
    char *error;
};

/* The names of the parameters that a route takes. */
#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define DAY_FILTERS "since", "until"
#define NAME_FILTERS "scene", "device", "gpu"
#define FILTERS DAY_FILTERS, "version", NAME_FILTERS

/*
 * Reads the filters and opens the game's snapshot. It refuses any parameter that is not among
 * `parameters`, which may be NULL. Returns false after answering.
 */
bool call_begin(struct call *call, struct request *request, const char *const parameters[]);

/* Closes the snapshot. Returns false after answering with the call's or the store's error. */
bool call_end(struct call *call);

/* Begins, answers with what `answer` returns, and ends. */
void call_serve(struct request *request, const char *const parameters[],
                cJSON *(*answer)(struct call *call));

/* Keeps the first error. Returns NULL, so that `answer` can return it. */
PRINTF_LIKE(3, 4) cJSON *call_fail(struct call *call, unsigned status, const char *format, ...);

/* A parameter of the query, or NULL if it is missing or empty. */
const char *call_text(const struct call *call, const char *name);

/* For a bad value, these two fail the call and return `otherwise`. `choices` ends with NULL. */
size_t call_number(struct call *call, const char *name, size_t min, size_t max, size_t otherwise);
int call_choice(struct call *call, const char *name, const char *const choices[], int otherwise);

/* As parameters name them. It ends with NULL. */
extern const char *const dimension_names[HICCUP_DIMENSIONS + 1];

void json_add_day(cJSON *json, const char *key, int32_t day);
void json_add_time(cJSON *json, const char *key, int64_t time_ms);

/* As a whole number. Leaves out NaN. */
void json_add_rounded(cJSON *json, const char *key, double count);

/* Leaves out "". */
void json_add_known_text(cJSON *json, const char *key, const char *text);

/* Adds `players`, and `players_estimated` if it is an estimate. */
void json_add_players(cJSON *json, const struct total *total);

static inline cJSON *json_add_array(cJSON *json, const char *key)
{
    return json_add(json, key, cJSON_CreateArray());
}

static inline cJSON *json_add_item(cJSON *list)
{
    return json_add(list, NULL, cJSON_CreateObject());
}

#endif
