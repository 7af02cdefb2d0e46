#include "cli/base/figure.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *label;
    const char *prefix;
} kinds[TIMES_KINDS] = {
    [TIMES_FRAME] = {"Frame", "present_"},
    [TIMES_CPU] = {"CPU", ""},
    [TIMES_GPU] = {"GPU", "gpu_"},
};

double figure_get(const cJSON *object, const char *key)
{
    double value = json_get_number(object, key, NAN);
    return value >= 0 && value <= 1e15 ? value : NAN;
}

PRINTF_LIKE(1, 2) static struct figure figure_of(const char *format, ...)
{
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

struct figure figure_count(double count)
{
    if (!isfinite(count))
        return figure_of("-");
    struct figure digits = figure_of("%.0f", fmin(count, 1e18)), grouped = {""};
    char *out = grouped.text;
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit > digits.text && strlen(digit) % 3 == 0)
            *out++ = ',';
        *out++ = *digit;
    }
    return grouped;
}

struct figure figure_rate(double rate)
{
    if (!isfinite(rate))
        return figure_of("-");
    return figure_of("%.*f", rate == 0 || rate >= 999.95 ? 0 : rate >= 0.995 ? 1 : 2, rate);
}

struct figure figure_memory(double mib)
{
    if (!isfinite(mib))
        return figure_of("-");
    if (mib >= 1024)
        return figure_of("%.1f GiB", mib / 1024);
    return figure_of("%.*f MiB", mib > 0 && mib < 9.95, mib);
}

struct figure figure_duration(double seconds)
{
    if (!isfinite(seconds))
        return figure_of("-");
    double whole = round(seconds), minutes = floor(whole / 60);
    if (whole < 10)
        return figure_of("%.*f s", fabs(seconds - whole) >= 0.05, seconds);
    if (whole < 60)
        return figure_of("%.0f s", whole);
    if (minutes < 60)
        return figure_of(fmod(whole, 60) > 0 ? "%.0f min %.0f s" : "%.0f min", minutes,
                         fmod(whole, 60));
    return figure_of(fmod(minutes, 60) > 0 ? "%.0f h %.0f min" : "%.0f h", floor(minutes / 60),
                     fmod(minutes, 60));
}

struct figure figure_time(const char *timestamp)
{
    const char *clock = strchr(timestamp, 'T');
    return clock ? figure_of("%.10s %.5s", timestamp, clock + 1) : figure_of("-");
}

const char *times_label(int kind)
{
    return kinds[kind].label;
}

double times_get(const cJSON *window, int kind, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "%s%s", kinds[kind].prefix, name);
    return figure_get(window, key);
}

const char *times_histogram(const cJSON *window, int kind)
{
    char key[64];
    snprintf(key, sizeof key, "%sframe_time_histogram", kinds[kind].prefix);
    return json_get_text(window, key, "");
}

double cause_count(const cJSON *window, enum proto_cause cause)
{
    char key[64];
    snprintf(key, sizeof key, "hiccups_cause_%s", cause_name(cause));
    return figure_get(window, key);
}
