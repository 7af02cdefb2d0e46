/* How the cache gathers addresses into requests. */
#include "common/base/buffer.h"
#include "common/symbols/cache.h"
#include "tests/support/rig.h"

/* Names each address after its module's id, and lists the requests. */
static enum symbol_level resolve(void *requests, const struct symbol_request *request)
{
    buffer_printf(requests, "%s:", request->module->id);
    for (size_t i = 0; i < request->count; i++) {
        buffer_printf(requests, "%ju ", (uintmax_t)request->addresses[i]);
        symbol_add(&request->symbols[i], request->module->id, NULL,
                   (unsigned)request->addresses[i]);
    }
    return SYMBOLS_LINES;
}

/* Otherwise forged names could make hiccup-server read one debug file thousands of times. */
START_TEST(a_source_that_ignores_names_gets_one_request_for_each_id)
{
    static const struct stack_module modules[] = {{.id = "aa", .name = "x"},
                                                  {.id = "bb", .name = "x"},
                                                  {.id = "aa", .name = "y"},
                                                  {.id = "aa", .name = "z"}};
    static const uint64_t addresses[] = {2, 3, 1, 2};
    struct buffer requests = {0};
    struct symbol_cache *cache = symbol_cache_new((struct symbol_source){resolve, &requests, _i});
    const struct cached_symbol *symbols[COUNT_OF(modules)];
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        symbols[i] = symbol_cache_get(
            cache, &(struct stack_frame){.module = &modules[i], .address = addresses[i]});
    symbol_cache_fill(cache);
    ck_assert_str_eq(requests.data, _i ? "aa:1 2 2 bb:3 " : "aa:2 bb:3 aa:1 aa:2 ");
    ck_assert_uint_eq(symbol_cache_count(cache), COUNT_OF(modules));
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        ck_assert_str_eq(symbols[i]->symbol.locations[0].function, modules[i].id);
        ck_assert_uint_eq(symbols[i]->symbol.locations[0].line, addresses[i]);
        ck_assert_int_eq(symbols[i]->module->level, SYMBOLS_LINES);
    }
    symbol_cache_free(cache);
    buffer_free(&requests);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_source_that_ignores_names_gets_one_request_for_each_id, 0, 2);
}
