#include "server/collect/timestamp.h"

#include <ctype.h>
#include <time.h>

bool timestamp_parse(const char *text, int64_t *unix_ms)
{
    struct tm time = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &time) : NULL;
    if (!rest)
        return false;
    int64_t ms = 0;
    if (*rest == '.') {
        for (int scale = 100; isdigit((unsigned char)*++rest); scale /= 10)
            ms += (int64_t)(*rest - '0') * scale;
    }
    rest = *rest ? strptime(rest, "%z", &time) : rest;
    if (!rest || *rest)
        return false;
    long offset_s = time.tm_gmtoff;
    *unix_ms = ((int64_t)timegm(&time) - offset_s) * 1000 + ms;
    return true;
}
