#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "server/access/keys.h"
#include "server/base/log.h"
#include "server/commands/command.h"

int command_key_add(const struct settings *settings, const struct arguments *arguments)
{
    struct key key = {.created_ms = unix_ms()};
    const char *app = arguments->app;
    while (key.role < ROLES &&
           (!arguments->role || strcmp(role_names[key.role], arguments->role) != 0))
        key.role++;
    if (key.role == ROLES)
        return command_misuse("--role must be write, symbols, read or admin");
    if (key.role == ROLE_ADMIN && app)
        return command_misuse("an admin key is for all games, so it takes no --app");
    if ((key.role == ROLE_WRITE || key.role == ROLE_SYMBOLS) && !app)
        return command_misuse("a %s key needs --app NAME", role_names[key.role]);
    if (app && strlen(app) >= sizeof key.app)
        return command_misuse("a game's name has at most %zu bytes", sizeof key.app - 1);
    if (app)
        text_stored_name(key.app, sizeof key.app, app);

    struct store *store = command_open_store(settings, true);
    if (!store)
        return EXIT_FAILURE;
    char text[KEY_TEXT_SIZE];
    key_generate(key.role, text, key.hash);
    int error = store->ops->add_key(store, &key);
    store->ops->close(store);
    if (error)
        return EXIT_FAILURE;
    puts(text);
    return EXIT_SUCCESS;
}

static void print_key(const struct key *key, bool as_json)
{
    char id[KEY_ID_LENGTH + 1], created[TIMESTAMP_SIZE], *line;
    snprintf(id, sizeof id, "%.*s", KEY_ID_LENGTH, key->hash);
    timestamp_format(key->created_ms, created);
    if (as_json) {
        cJSON *json = cJSON_CreateObject();
        json_add_text(json, "id", id);
        json_add_text(json, "role", role_names[key->role]);
        json_add_text(json, "app", *key->app ? key->app : NULL);
        json_add_text(json, "created", created);
        line = json_print(json);
        cJSON_Delete(json);
    } else {
        char *app = text_printable(*key->app ? key->app : "(all games)");
        line = xprintf("%s  %-7s  %.10s  %s", id, role_names[key->role], created, app);
        free(app);
    }
    puts(line);
    free(line);
}

int command_key_list(const struct settings *settings, const struct arguments *arguments)
{
    struct store *store = command_open_store(settings, false);
    if (!store)
        return EXIT_FAILURE;
    struct key *keys;
    size_t count;
    int error = store->ops->list_keys(store, &keys, &count);
    store->ops->close(store);
    if (!error && !arguments->json)
        printf("%-*s  %-7s  %-10s  %s\n", KEY_ID_LENGTH, "ID", "ROLE", "CREATED", "GAME");
    for (size_t i = 0; !error && i < count; i++)
        print_key(&keys[i], arguments->json);
    free(keys);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_key_remove(const struct settings *settings, const struct arguments *arguments)
{
    struct store *store = command_open_store(settings, false);
    if (!store)
        return EXIT_FAILURE;
    const char *given = arguments->operands[0];
    char hash[KEY_HASH_SIZE];
    key_hash(given, hash);

    struct key *keys;
    size_t count, i = 0;
    int error = store->ops->list_keys(store, &keys, &count);
    bool is_id = strlen(given) == KEY_ID_LENGTH;
    while (i < count &&
           strncmp(keys[i].hash, is_id ? given : hash, is_id ? KEY_ID_LENGTH : sizeof hash) != 0)
        i++;
    if (!error && i == count)
        log_error("there is no such key; 'hiccup-server key list' shows the ids");
    bool removed = !error && i < count && store->ops->remove_key(store, keys[i].hash) == 0;
    free(keys);
    store->ops->close(store);
    return removed ? EXIT_SUCCESS : EXIT_FAILURE;
}
