#include "cli/query/stores.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

#include "cli/query/rpc.h"
#include "common/base/array.h"
#include "common/base/files.h"
#include "common/base/hash.h"
#include "daemon/config/config.h"

/* Beside a bundle's bin/. */
#define BUNDLE_CONFIG "hiccupd.conf"

static int explain(struct buffer *why, int error, const char *path, const char *cause)
{
    buffer_printf(why, "%scannot tell where all events are stored: %s%s%.*s", why->size ? "; " : "",
                  path, *path ? ": " : "", (int)strcspn(cause, "\n"), cause);
    return error;
}

int stores_configured_dir(const char *config_path, char **folder, struct buffer *why)
{
    *folder = NULL;
    FILE *file = fopen(config_path, "re");
    if (!file)
        return explain(why, -EIO, config_path, strerror(errno));
    struct buffer errors = {0};
    struct config *config = config_parse(file, config_path, &errors);
    int error = config ? 0 : explain(why, -EINVAL, "", buffer_text(&errors));
    if (config && *config->state_dir)
        *folder = xstrdup(config->state_dir);
    config_free(config);
    buffer_free(&errors);
    fclose(file);
    return error;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

const struct store_location *stores_lookup(const struct stores *stores, const char *state_dir)
{
    for (size_t i = 0; i < stores->count; i++)
        if (is_same_file(stores->items[i].state_dir, state_dir))
            return &stores->items[i];
    return NULL;
}

static void add(struct stores *stores, const char *state_dir, bool has_daemon)
{
    if (!state_dir || stores_lookup(stores, state_dir))
        return;
    stores->items = array_grow(stores->items, stores->count, sizeof *stores->items);
    stores->items[stores->count++] = (struct store_location){xstrdup(state_dir), has_daemon};
}

/* Sets `*status` to the daemon's, or to NULL if none is running. */
static int add_daemons(struct stores *stores, cJSON **status, struct buffer *why)
{
    cJSON *request = rpc_request("status");
    struct buffer text = {0};
    int error = rpc_ask_anew(request, &text);
    *status = error ? NULL : json_parse_verbatim(buffer_text(&text), text.size);
    if (!error)
        add(stores, json_get_text(*status, "state_dir", ""), true);
    else if (error != -ENOTCONN)
        buffer_add_text(why, buffer_text(&text));
    buffer_free(&text);
    cJSON_Delete(request);
    return error == -ENOTCONN ? 0 : error;
}

/* The config in /etc may name the system service's folder, which only that service can open. */
static bool is_foreign(const char *folder)
{
    struct stat status;
    return access(folder, R_OK | X_OK) != 0 && errno == EACCES &&
           (stat(folder, &status) != 0 || status.st_uid != geteuid());
}

static int add_configured(struct stores *stores, const char *config_path, struct buffer *why)
{
    char *folder;
    int error = stores_configured_dir(config_path, &folder, why);
    if (folder && !is_foreign(folder))
        add(stores, folder, false);
    free(folder);
    return error;
}

static int add_users_configured(struct stores *stores, const cJSON *status, struct buffer *why)
{
    char *path = config_find_file();
    /* We may not be able to read the system service's config, but its status names the store. */
    bool is_the_services = path && json_get_bool(status, "system") && access(path, R_OK) != 0 &&
                           is_same_file(path, json_get_text(status, "config", ""));
    int error = path && !is_the_services ? add_configured(stores, path, why) : 0;
    free(path);
    return error;
}

/* 0.1.0 did not record a bundle's store. */
static int add_bundles(struct stores *stores, struct buffer *why)
{
    char *prefix = program_prefix();
    char *path = prefix ? xprintf("%s/" BUNDLE_CONFIG, prefix) : NULL;
    int error = path && access(path, F_OK) == 0 ? add_configured(stores, path, why) : 0;
    free(path);
    free(prefix);
    return error;
}

static int add_private(struct stores *stores, const char *own_dir, struct buffer *why)
{
    char *parent = xprintf("%s/" PRIVATE_STORES, own_dir);
    struct dirent **entries = NULL;
    int count = scandir(parent, &entries, NULL, alphasort), error = 0;
    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        error = explain(why, -EIO, parent, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = xprintf("%s/%s", parent, entries[i]->d_name);
        /* A link whose folder has been deleted leads nowhere, and is skipped. */
        char *folder = entries[i]->d_name[0] == '.' ? NULL : realpath(path, NULL);
        struct stat status;
        if (folder && stat(folder, &status) == 0 && S_ISDIR(status.st_mode))
            add(stores, folder, false);
        free(folder);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(parent);
    return error;
}

int stores_find(struct stores *stores, struct buffer *why)
{
    *stores = (struct stores){0};
    cJSON *status;
    char *own_dir = user_state_dir();
    bool incomplete = add_daemons(stores, &status, why) != 0;
    incomplete |= add_users_configured(stores, status, why) != 0;
    add(stores, own_dir, false);
    incomplete |= add_bundles(stores, why) != 0;
    incomplete |= own_dir && add_private(stores, own_dir, why) != 0;
    free(own_dir);
    cJSON_Delete(status);
    return incomplete ? -EIO : 0;
}

int stores_at(struct stores *stores, const char *state_dir, struct buffer *why)
{
    *stores = (struct stores){0};
    if (access(state_dir, F_OK) != 0) {
        buffer_printf(why, "cannot open the state directory %s: %s", state_dir, strerror(errno));
        return -ENOTDIR;
    }
    add(stores, state_dir, false);
    return 0;
}

int stores_of_daemon(struct stores *stores, struct buffer *why)
{
    *stores = (struct stores){0};
    cJSON *status;
    int error = add_daemons(stores, &status, why);
    cJSON_Delete(status);
    return error;
}

void stores_free(struct stores *stores)
{
    for (size_t i = 0; i < stores->count; i++)
        free(stores->items[i].state_dir);
    free(stores->items);
    *stores = (struct stores){0};
}

static int make_folders(const char *path)
{
    char *copy = xstrdup(path);
    int error = access(path, F_OK) != 0 && errno == ENOENT ? make_folders(dirname(copy)) : 0;
    free(copy);
    return error || mkdir(path, 0700) == 0 || errno == EEXIST ? error : -errno;
}

int stores_record(const char *state_dir)
{
    char *own_dir = user_state_dir();
    if (!own_dir)
        return -ENOENT;
    char *parent = xprintf("%s/" PRIVATE_STORES, own_dir);
    char *link = xprintf("%s/link-%016" PRIx64, parent, hash_text(state_dir));
    int error = make_folders(parent);
    if (!error && symlink(state_dir, link) != 0 && errno != EEXIST)
        error = -errno;
    free(link);
    free(parent);
    free(own_dir);
    return error;
}
