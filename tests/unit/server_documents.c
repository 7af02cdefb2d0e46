/* The store's documents. */
#include "server/store/documents.h"

#include <errno.h>

#include "server/commands/command.h"
#include "tests/support/test.h"

static struct settings *settings;

static struct store *open_store(void)
{
    if (!settings) {
        settings = settings_load(NULL, &(struct buffer){0});
        free(settings->data_dir);
        settings->data_dir = xstrdup(sandbox_path("data"));
    }
    struct store *store = command_open_store(settings, true);
    ck_assert_ptr_nonnull(store);
    return store;
}

static void put(struct store *store, const char *app, const char *kind, const char *name,
                const char *text)
{
    ck_assert_int_eq(store->documents->put(store, (struct document_id){app, kind, name}, text), 0);
}

static void add_line(void *context, const struct stored_document *document)
{
    ck_assert_int_gt(document->updated_ms, 0);
    buffer_printf(context, "%s/%s/%s=%s ", document->id.app, document->id.kind, document->id.name,
                  document->text);
}

static const char *list(struct store *store, const char *app, const char *kind)
{
    struct buffer lines = {0};
    ck_assert_int_eq(store->documents->each(store, app, kind, add_line, &lines), 0);
    const char *text = test_printf("%s", buffer_text(&lines));
    buffer_free(&lines);
    return text;
}

START_TEST(a_document_keeps_its_latest_text_until_it_is_removed)
{
    struct store *store = open_store();
    struct document_id id = {"game", "note", ""};
    char *text;
    ck_assert_int_eq(store->documents->get(store, id, &text), -ENOENT);
    put(store, "game", "note", "", "first");
    put(store, "game", "note", "", "it's \"é\"\n\\");
    store->ops->close(store);

    store = open_store();
    ck_assert_int_eq(store->documents->get(store, id, &text), 0);
    ck_assert_str_eq(text, "it's \"é\"\n\\");
    free(text);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(store->documents->remove(store, id), 0);
    ck_assert_int_eq(store->documents->get(store, id, &text), -ENOENT);
    store->ops->close(store);
}

START_TEST(documents_are_listed_by_game_and_kind)
{
    struct store *store = open_store();
    put(store, "b", "x", "2", "4");
    put(store, "b", "x", "1", "3");
    put(store, "a", "y", "", "2");
    put(store, "", "x", "1", "");
    ck_assert_str_eq(list(store, "b", "x"), "b/x/1=3 b/x/2=4 ");
    ck_assert_str_eq(list(store, "", "x"), "/x/1= ");
    ck_assert_str_eq(list(store, "a", "x"), "");
    ck_assert_str_eq(list(store, NULL, "x"), "/x/1= b/x/1=3 b/x/2=4 ");
    ck_assert_str_eq(list(store, NULL, NULL), "/x/1= a/y/=2 b/x/1=3 b/x/2=4 ");
    store->ops->close(store);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_document_keeps_its_latest_text_until_it_is_removed);
    tcase_add_test(quick, documents_are_listed_by_game_and_kind);
}
