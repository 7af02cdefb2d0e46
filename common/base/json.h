/*
 * cJSON with the types that a warehouse needs. A warehouse takes a column's type from its first
 * value, so here a float always has a decimal point and an integer never has, unlike in cJSON.
 *
 * The adders take a NULL key for an array, and otherwise replace a member of the same name.
 */
#ifndef COMMON_BASE_JSON_H
#define COMMON_BASE_JSON_H

#include <cJSON.h>

#include "common/base/base.h"

/* Takes over `item`, and returns it. */
cJSON *json_add(cJSON *parent, const char *key, cJSON *item);

void json_add_int(cJSON *parent, const char *key, int64_t value);
void json_add_count(cJSON *parent, const char *key, uint64_t value);
/* Six decimals, or nine digits below 0.001. NaN and infinity are left out. */
void json_add_float(cJSON *parent, const char *key, double value);
void json_add_ms(cJSON *parent, const char *key, uint64_t ns);
void json_add_mib(cJSON *parent, const char *key, uint64_t bytes);
void json_add_bool(cJSON *parent, const char *key, bool value);
/* Invalid UTF-8 is replaced, and NULL is left out. */
void json_add_text(cJSON *parent, const char *key, const char *value);

/* The member object of that name, made if need be. */
cJSON *json_child(cJSON *parent, const char *key);

/* Moves all members of `from` to the end of `to`, where they replace those of the same name. */
void json_move_members(cJSON *to, cJSON *from);

/* The getters accept a NULL object, and the numbers that the adders made. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_get_text(const cJSON *object, const char *key, const char *otherwise);
double json_get_number(const cJSON *object, const char *key, double otherwise);
/* 0 unless the member is a number from 0 to 2^63. */
uint64_t json_get_count(const cJSON *object, const char *key);
bool json_get_bool(const cJSON *object, const char *key);

/* Whether that member is that text. A missing member counts as "". */
bool json_has_text(const cJSON *object, const char *key, const char *text);
/* The first item of an array for which json_has_text() is true, or NULL. */
cJSON *json_find(const cJSON *list, const char *key, const char *text);

/* On one line. The caller frees it. */
ALLOCATES char *json_print(const cJSON *item);

/* NULL unless all `size` bytes are one JSON value. Safe from any thread. */
cJSON *json_parse(const char *text, size_t size);
/* The same. After a failure, `end` points at or just past the fault. */
cJSON *json_parse_until(const char *text, size_t size, const char **end);

/*
 * As json_parse(), for JSON that will be printed again: each number is a raw item with its original
 * text. cJSON would keep only a double, which turns 60.0 into 60 and rounds a game's 64-bit ids.
 */
cJSON *json_parse_verbatim(const char *text, size_t size);

#endif
