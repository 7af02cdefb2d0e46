#include "cli/base/format.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const enum family family_order[FAMILIES] = {FAMILY_PRESENT, FAMILY_CPU, FAMILY_GPU};
const char *const family_labels[FAMILIES] = {
    [FAMILY_CPU] = "CPU", [FAMILY_GPU] = "GPU", [FAMILY_PRESENT] = "Frame"};

double get_amount(const cJSON *object, const char *key)
{
    double value = json_get_number(object, key, NAN);
    return value >= 0 && value <= 1e15 ? value : NAN;
}

double get_family_amount(const cJSON *window, enum family family, const char *field)
{
    return get_amount(window, family_field(family, field).text);
}

PRINTF_LIKE(1, 2) static struct formatted formatted(const char *format, ...)
{
    struct formatted result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct formatted format_count(double count)
{
    if (!isfinite(count))
        return formatted("-");
    struct formatted digits = formatted("%.0f", fmin(count, 1e18)), grouped = {""};
    char *out = grouped.text;
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit > digits.text && strlen(digit) % 3 == 0)
            *out++ = ',';
        *out++ = *digit;
    }
    return grouped;
}

struct formatted format_rate(double rate)
{
    if (!isfinite(rate))
        return formatted("-");
    return formatted("%.*f", rate == 0 || rate >= 999.95 ? 0 : rate >= 0.995 ? 1 : 2, rate);
}

struct formatted format_memory(double mib)
{
    if (!isfinite(mib))
        return formatted("-");
    if (mib >= 1024)
        return formatted("%.1f GiB", mib / 1024);
    return formatted("%.*f MiB", mib > 0 && mib < 9.95, mib);
}

struct formatted format_duration(double seconds)
{
    if (!isfinite(seconds))
        return formatted("-");
    double whole = round(seconds), minutes = floor(whole / 60);
    if (whole < 10)
        return formatted("%.*f s", fabs(seconds - whole) >= 0.05, seconds);
    if (whole < 60)
        return formatted("%.0f s", whole);
    if (minutes < 60)
        return formatted(fmod(whole, 60) > 0 ? "%.0f min %.0f s" : "%.0f min", minutes,
                         fmod(whole, 60));
    return formatted(fmod(minutes, 60) > 0 ? "%.0f h %.0f min" : "%.0f h", floor(minutes / 60),
                     fmod(minutes, 60));
}

struct formatted format_time(const char *timestamp)
{
    const char *clock = strchr(timestamp, 'T');
    return clock ? formatted("%.10s %.5s", timestamp, clock + 1) : formatted("-");
}
