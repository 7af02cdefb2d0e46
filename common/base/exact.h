/* Reading JSON that is to be printed again. */
#ifndef COMMON_BASE_EXACT_H
#define COMMON_BASE_EXACT_H

#include "common/base/json.h"

/*
 * As json_parse(), but each number is raw, with its text as written. cJSON would keep only a
 * double, which tells no 60.0 from 60 and rounds a game's 64-bit ids.
 */
cJSON *exact_parse(const char *text, size_t size);

#endif
