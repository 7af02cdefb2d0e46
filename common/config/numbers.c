/* The types of value that are numbers with units, or yes and no. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/lines.h"
#include "common/config/schema.h"

#define DIGITS "0123456789"

struct unit {
    const char *names; /* separated by spaces; the first is the one printed */
    double scale;
};

struct quantity {
    const char *example;
    double bare_scale;
    struct unit units[6]; /* the largest first */
};

static const struct quantity durations = {
    "a time such as 500ms, 15s or 1min",
    1e9,
    {{"h hr hrs hour hours", 3600e9},
     {"min m mins minute minutes", 60e9},
     {"s sec secs second seconds", 1e9},
     {"ms msec millisecond milliseconds", 1e6},
     {"us usec", 1e3}},
};
static const struct quantity sizes = {
    "a size such as 512K, 64M or 1G",
    1,
    {{"G GB GiB", 1 << 30}, {"M MB MiB", 1 << 20}, {"K KB KiB", 1 << 10}, {"B bytes", 1}},
};
static const struct quantity factors = {"a number such as 2 or 1.5", 1, {{"x", 1}}};
static const struct quantity shares = {"a share such as 0.1 or 10%", 1, {{"%", 0.01}}};
static const struct quantity counts = {"a whole number such as 1000", 1, {{"k", 1000}}};

/* Reads a number with a decimal point or comma, and moves past it. NaN if there is none. */
static double read_decimal(const char **text)
{
    char number[40], *end;
    snprintf(number, sizeof number, "%.*s", (int)strspn(*text, DIGITS ".,+-eE"), *text);
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    double value = strtod(number, &end);
    *text += end - number;
    return end == number || (**text && strchr(DIGITS ".,", **text)) ? NAN : value;
}

/* Sums the terms, as in "1min 30s". Returns NaN for a syntax error or an unknown unit. */
static double read_quantity(const struct quantity *quantity, const char *text)
{
    double sum = 0, last_scale = INFINITY;
    do {
        double value = read_decimal(&text);
        text = skip_blanks(text);
        if (!*text && isinf(last_scale))
            return value * quantity->bare_scale;
        size_t length = strcspn(text, DIGITS " \t");
        const struct unit *unit = quantity->units;
        while (unit->names && !is_one_of(text, length, unit->names))
            unit++;
        if (!unit->names || unit->scale >= last_scale)
            return NAN;
        last_scale = unit->scale;
        sum += value * unit->scale;
        text = skip_blanks(text + length);
    } while (*text);
    return sum;
}

/* 1,500 is fifteen hundred in London and one and a half in Berlin. */
static bool may_be_thousands(const char *text, char separator)
{
    size_t lead = strspn(text, DIGITS);
    return lead >= 1 && lead <= 3 && text[0] != '0' && text[lead] == separator &&
           strspn(text + lead + 1, DIGITS) == 3;
}

static bool parse_double(const struct config_key *key, const char *text, void *field,
                         struct buffer *why)
{
    const struct quantity *quantity = key->type->quantity;
    double value = read_quantity(quantity, text);
    if (may_be_thousands(text, ',') || (quantity == &counts && may_be_thousands(text, '.')))
        buffer_printf(why, "may or may not mean thousands; write it without a separator");
    else if (isnan(value))
        buffer_printf(why, "must be %s", quantity->example);
    else if (value < read_quantity(quantity, key->min) || value > read_quantity(quantity, key->max))
        buffer_printf(why, "must be from %s to %s", key->min, key->max);
    else
        *(double *)field = value + 0.0; /* never -0 */
    return !why->size;
}

static bool parse_integer(const struct config_key *key, const char *text, void *field,
                          struct buffer *why)
{
    double value = 0;
    if (!parse_double(key, text, &value, why))
        return false;
    if (key->type->quantity == &counts && fabs(value - round(value)) > 1e-6) {
        buffer_printf(why, "must be %s", counts.example);
        return false;
    }
    *(uint64_t *)field = (uint64_t)llround(value);
    return true;
}

/* In the largest unit that gives a whole number, or else the smallest. */
static void print_with_unit(const struct config_key *key, const void *field, FILE *out)
{
    uint64_t value = *(const uint64_t *)field;
    const struct unit *unit = key->type->quantity->units;
    while (unit[1].names && value % (uint64_t)unit->scale)
        unit++;
    fprintf(out, "%s = %.15g%.*s\n", key->name, (double)value / unit->scale,
            value ? (int)strcspn(unit->names, " ") : 0, unit->names);
}

static bool is_no(const char *text)
{
    return is_one_of(text, strlen(text), "false no n off disabled 0");
}

static bool parse_bool(const struct config_key *key, const char *text, void *field,
                       struct buffer *why)
{
    (void)key;
    bool yes = is_one_of(text, strlen(text), "true yes y on enabled 1");
    if (!yes && !is_no(text)) {
        buffer_printf(why, "must be true or false");
        return false;
    }
    *(bool *)field = yes;
    return true;
}

/* Requires a unit: people give frame times in ms, so a bare 50 is unlikely to mean seconds. */
static bool parse_frame_time(const struct config_key *key, const char *text, void *field,
                             struct buffer *why)
{
    const char *rest = text;
    if (read_decimal(&rest) >= 1 && !*rest) {
        buffer_printf(why, "needs a unit, as in 50ms");
        return false;
    }
    return parse_integer(key, text, field, why);
}

static bool parse_timeout(const struct config_key *key, const char *text, void *field,
                          struct buffer *why)
{
    if (is_no(text) || read_quantity(&durations, text) == 0) {
        *(uint64_t *)field = 0;
        return true;
    }
    if (parse_integer(key, text, field, why))
        return true;
    buffer_printf(why, ", or 0 for off");
    return false;
}

static void print_bool(const struct config_key *key, const void *field, FILE *out)
{
    fprintf(out, "%s = %s\n", key->name, *(const bool *)field ? "true" : "false");
}

static void print_count(const struct config_key *key, const void *field, FILE *out)
{
    fprintf(out, "%s = %ju\n", key->name, (uintmax_t)(*(const uint64_t *)field));
}

static void print_double(const struct config_key *key, const void *field, FILE *out)
{
    fprintf(out, "%s = %.15g\n", key->name, *(const double *)field);
}

const struct value_type type_bool = {parse_bool, print_bool, false, NULL};
const struct value_type type_count = {parse_integer, print_count, false, &counts};
const struct value_type type_duration = {parse_integer, print_with_unit, false, &durations};
const struct value_type type_factor = {parse_double, print_double, false, &factors};
const struct value_type type_frame_time = {parse_frame_time, print_with_unit, false, &durations};
const struct value_type type_share = {parse_double, print_double, false, &shares};
const struct value_type type_size = {parse_integer, print_with_unit, false, &sizes};
const struct value_type type_timeout = {parse_timeout, print_with_unit, false, &durations};
