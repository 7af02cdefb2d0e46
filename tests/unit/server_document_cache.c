/* The copy of the documents that routes without a key read. */
#include <errno.h>

#include "server/store/document_cache.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static const char *stored_text;
static int store_error;
static uint64_t queries;

static int each(struct store *store, const char *app, const char *kind,
                void (*take)(void *, const struct stored_document *), void *context)
{
    (void)store, (void)app;
    queries++;
    take(context, &(struct stored_document){{"game", kind, ""}, stored_text, 0});
    return store_error;
}

static const struct document_ops documents = {.each = each};
static struct store store = {.documents = &documents};

static struct document_cache *start(const char *text, int error)
{
    stored_text = text;
    store_error = error;
    queries = 0;
    return document_cache_new(&store, "settings");
}

static const char *get(struct document_cache *cache, const char *app)
{
    char *text;
    int error = document_cache_get(cache, app, &text);
    return error ? strerror(-error) : test_keep(text);
}

START_TEST(any_number_of_reads_asks_a_store_once_a_second_also_if_it_fails)
{
    struct document_cache *cache = start("first", _i ? -EIO : 0);
    uint64_t start_ns = monotonic_ns();
    for (int i = 0; i < 100; i++) {
        ck_assert_str_eq(get(cache, "game"), _i ? strerror(EIO) : "first");
        ck_assert_str_eq(get(cache, test_printf("unknown %d", i)), strerror(_i ? EIO : ENOENT));
    }
    ck_assert_uint_le(queries, 1 + (monotonic_ns() - start_ns) / NS_PER_S);
    document_cache_free(cache);
}

START_TEST(an_own_change_shows_at_once_and_another_servers_in_time)
{
    struct document_cache *cache = start("first", 0);
    ck_assert_str_eq(get(cache, "game"), "first");
    stored_text = "own";
    document_cache_expire(cache);
    ck_assert_str_eq(get(cache, "game"), "own");
    stored_text = "another's";
    WAIT_UNTIL(!strcmp(get(cache, "game"), stored_text));
    document_cache_free(cache);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, any_number_of_reads_asks_a_store_once_a_second_also_if_it_fails, 0,
                        2);
    tcase_add_test(quick, an_own_change_shows_at_once_and_another_servers_in_time);
}
