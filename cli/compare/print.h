/* A comparison as text. */
#ifndef CLI_COMPARE_PRINT_H
#define CLI_COMPARE_PRINT_H

#include "common/compare/comparison.h"

void comparison_print(const struct comparison *comparison);

#endif
