/* Any lines as events: the stutters hold every hiccup that was added, and can be printed. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/row.h"
#include "common/stutters/stutters.h"

/* Knows every other address, and gives some of those an inlined function. */
static enum symbol_level name_some(void *context, const struct symbol_request *request)
{
    (void)context;
    for (size_t i = 0; i < request->count; i++) {
        assert(i == 0 || request->addresses[i - 1] < request->addresses[i]);
        if (request->addresses[i] % 4 == 0)
            symbol_add(&request->symbols[i], "std::min", "/usr/include/algorithm", 1);
        if (request->addresses[i] % 2 == 0)
            symbol_add(&request->symbols[i], request->module->name, NULL, 0);
    }
    return SYMBOLS_NAMES;
}

static void check(const struct hiccup_set *set)
{
    struct symbol_cache *cache = symbol_cache_new((struct symbol_source){.resolve = name_some});
    struct stutters stutters = stutters_group(set, cache);
    struct buffer folded = {0};
    uint64_t grouped = 0, added = 0;
    for (size_t i = 0; i < stutters.count; i++) {
        const struct stutter *stutter = &stutters.items[i];
        grouped += stutter->totals.count;
        cJSON_Delete(stutter_json(stutter));
        free(stutter_describe(stutter));
        stutter_add_folded(&folded, stutter, cache);
    }
    for (size_t i = 0; i < set->account_count; i++) {
        const struct account *account = set->accounts[i];
        added +=
            max_u64(account->windows.count, account->explained_count + account->overflow.count);
    }
    assert(grouped == added);
    buffer_free(&folded);
    stutters_free(&stutters);
    symbol_cache_free(cache);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct hiccup_set set = {0};
    struct buffer why = {0};
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(bytes + at, '\n', size - at);
        length = end ? (size_t)(end - bytes) - at : size - at;
        const char *error;
        cJSON *row = row_parse((const char *)bytes + at, length, &error);
        if (row)
            hiccup_set_add_row(&set, row, &why);
        cJSON_Delete(row);
    }
    check(&set);
    buffer_free(&why);
    hiccup_set_free(&set);
    return 0;
}
