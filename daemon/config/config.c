#include "daemon/config/config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/lines.h"
#include "common/base/text.h"
#include "common/config/syntax.h"
#include "daemon/config/keys.h"

#define SYSTEM_CONFIG "/etc/hiccup/hiccupd.conf"

struct loader {
    struct document document;
    struct config *config;
    bool opens_files;
};

static void apply(struct loader *loader, struct app_config *app, const struct setting *setting)
{
    const struct config_key *key = setting->key;
    bool is_path = key->type == &type_path || (key->type == &type_socket && *setting->value != '@');
    char *text = is_path ? config_resolve_path(loader->config->path, setting->value)
                         : xstrdup(setting->value);
    document_parse(&loader->document, setting, text, key_field(key, loader->config, app));
    free(text);
}

/* The last setting of `key` in that game's section, or for a NULL `app` in the global ones. */
static const struct setting *last_setting(const struct document *document, const char *app,
                                          const char *key)
{
    for (size_t i = document->setting_count; i-- > 0;) {
        const struct setting *setting = &document->settings[i];
        if (setting->app == app && strcmp(setting->key->name, key) == 0)
            return setting;
    }
    return NULL;
}

static void replace_text(char **field, const char *text)
{
    char *copy = xstrdup(text);
    free(*field);
    *field = copy;
}

/* Returns a descriptor or -errno. It refuses a pipe, which could block a reload forever. */
static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

/* Reads the file's only non-blank line into `key`. Returns NULL, or the cause of a failure. */
static const char *read_key_file(const char *path, char **key)
{
    int fd = open_regular(path);
    if (fd < 0)
        return fd == -EINVAL ? "it is not a regular file" : strerror(-fd);
    struct lines lines = {.file = fdopen(fd, "r"), .max_bytes = CONFIG_MAX_LINE_BYTES};
    if (!lines.file) {
        close(fd);
        return strerror(ENOMEM);
    }
    struct buffer why = {0};
    int result;
    while ((result = lines_next(&lines)) > 0) {
        const char *text = trim_blanks(lines.line.data);
        if (*text && (**key || !type_secret.parse(NULL, text, key, &why)))
            break;
    }
    buffer_free(&why);
    fclose(lines.file);
    lines_free(&lines);
    return result ? "it must hold the key alone, on one line of text" : NULL;
}

/* Leaves `key` as it is unless systemd passed a credential of that name that is not empty. */
static bool read_credential(struct loader *loader, const char *app, char **key)
{
    const char *folder = getenv("CREDENTIALS_DIRECTORY");
    if (!loader->opens_files || !folder || !*folder || strchr(app, '/'))
        return false;
    char *path = xprintf("%s/write_key%s%s", folder, *app ? "." : "", app), *found = xstrdup("");
    const char *cause = access(path, F_OK) == 0 ? read_key_file(path, &found) : NULL;
    if (cause)
        document_error(&loader->document, 0, "cannot use the credential %s: %s", path, cause);
    bool given = *found;
    if (given)
        replace_text(key, found);
    free(found);
    free(path);
    return given;
}

/* `section` is the game's name or NULL. Errors omit the path, which may be a pasted key. */
static void resolve_write_key(struct loader *loader, struct app_config *app, const char *section)
{
    struct document *document = &loader->document;
    struct segment_config *segment = &app->segment;
    const struct setting *key = last_setting(document, section, "write_key");
    const struct setting *file = last_setting(document, section, "write_key_file");
    bool has_key = key && *key->value, has_file = file && *file->value;
    if (has_key && has_file) {
        document_error(document, file->line, "write_key_file and write_key (line %u) are both set",
                       key->line);
    } else if (has_file && loader->opens_files) {
        const char *cause = read_key_file(segment->write_key_file, &segment->write_key);
        if (cause || !*segment->write_key)
            document_error(document, file->line, "cannot use write_key_file: %s",
                           cause ? cause : "it is empty");
    } else if (!has_key && !has_file && !read_credential(loader, app->name, &segment->write_key) &&
               !key && !file) {
        const struct segment_config *global = &loader->config->defaults.segment;
        if (section && strcmp(segment->endpoint, global->endpoint) == 0) {
            replace_text(&segment->write_key, global->write_key);
            replace_text(&segment->write_key_file, global->write_key_file);
        }
    }
}

static void check_ca_file(struct loader *loader, const struct app_config *app, const char *section)
{
    const struct setting *setting = last_setting(&loader->document, section, "ca_file");
    const char *path = app->segment.ca_file;
    if (loader->opens_files && setting && *path && access(path, R_OK) != 0)
        document_error(&loader->document, setting->line, "cannot read ca_file %s: %s", path,
                       strerror(errno));
}

static bool is_credential(const struct config_key *key)
{
    return key->type == &type_header || strncmp(key->name, "write_key", strlen("write_key")) == 0;
}

/*
 * Applies the defaults, then the global sections, then the game's own, whatever their order in the
 * file. A game inherits the write key and headers only if it sets none and uses the same endpoint.
 */
static void build_app(struct loader *loader, struct app_config *app, const char *section)
{
    const struct document *document = &loader->document;
    app->name = xstrdup(section ? section : "");
    for (const struct config_key *key = config_keys; key < config_keys + config_key_count; key++)
        if (!section || key_fits_section(key, SECTION_APP))
            apply(loader, app, &(struct setting){.key = key, .value = (char *)key->initial});
    for (size_t i = 0; section && i < document->setting_count; i++) {
        const struct setting *setting = &document->settings[i];
        if (!setting->app && key_fits_section(setting->key, SECTION_APP) &&
            !is_credential(setting->key))
            apply(loader, app, setting);
    }
    for (size_t i = 0; i < document->setting_count; i++)
        if (document->settings[i].app == section)
            apply(loader, app, &document->settings[i]);

    struct segment_config *segment = &app->segment, *global = &loader->config->defaults.segment;
    if (section && strcmp(segment->endpoint, global->endpoint) == 0 &&
        !last_setting(document, section, "header"))
        for (; segment->header_count < global->header_count; segment->header_count++)
            segment->headers[segment->header_count] =
                xstrdup(global->headers[segment->header_count]);
    /* A file can bear a player's name, so by default its name never leaves the machine. */
    if (!last_setting(document, NULL, "file_names") &&
        !last_setting(document, section, "file_names"))
        app->report.file_names = !*segment->endpoint;
    resolve_write_key(loader, app, section);
    check_ca_file(loader, app, section);
}

static char *absolute_path(const char *path)
{
    char *folder = *path && *path != '/' ? getcwd(NULL, 0) : NULL;
    char *absolute = folder ? xprintf("%s/%s", folder, path) : xstrdup(path);
    free(folder);
    return absolute;
}

static struct config *build(FILE *file, const char *path, bool opens_files, struct buffer *errors)
{
    struct config *config = xcalloc(1, sizeof *config);
    struct loader loader = {{.schema = &config_schema, .path = *path ? path : "the default config"},
                            config,
                            opens_files};
    config->path = absolute_path(path);
    if (file)
        document_read(&loader.document, file);

    build_app(&loader, &config->defaults, NULL);
    config->app_count = loader.document.app_count;
    config->apps = xcalloc(config->app_count, sizeof *config->apps);
    for (size_t i = 0; i < config->app_count; i++)
        build_app(&loader, &config->apps[i], loader.document.apps[i]);

    if (document_close(&loader.document, errors))
        return config;
    config_free(config);
    return NULL;
}

struct config *config_parse(FILE *file, const char *path, struct buffer *errors)
{
    return build(file, path, false, errors);
}

/* The last candidate is where `make install` puts it under a custom PREFIX. */
char *config_find_file(void)
{
    char *prefix = program_prefix(), *found = NULL;
    char *places[] = {user_config_file(), xstrdup(SYSTEM_CONFIG),
                      prefix ? xprintf("%s" SYSTEM_CONFIG, prefix) : NULL};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!found && places[i] && access(places[i], F_OK) == 0)
            found = places[i];
        else
            free(places[i]);
    }
    free(prefix);
    return found;
}

struct config *config_load(const char *path, struct buffer *errors)
{
    char *found = path ? xstrdup(path) : config_find_file();
    if (!found)
        return build(NULL, "", true, errors);

    struct config *config = NULL;
    FILE *file = fopen(found, "re");
    if (file) {
        config = build(file, found, true, errors);
        fclose(file);
    } else {
        struct document document = {.path = found};
        document_error(&document, 0, "cannot read it: %s", strerror(errno));
        document_close(&document, errors);
    }
    free(found);
    return config;
}

static void free_app(struct config *config, struct app_config *app)
{
    for (const struct config_key *key = config_keys; key < config_keys + config_key_count; key++) {
        bool owned = app == &config->defaults || key_fits_section(key, SECTION_APP);
        if (owned && key->type->is_text && key->type != &type_header)
            free(*(char **)key_field(key, config, app));
    }
    for (size_t i = 0; i < app->segment.header_count; i++)
        free(app->segment.headers[i]);
    free(app->name);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->app_count; i++)
        free_app(config, &config->apps[i]);
    free_app(config, &config->defaults);
    free(config->apps);
    free(config->path);
    free(config);
}

const struct app_config *config_for_app(const struct config *config, const char *app_name)
{
    for (size_t i = 0; app_name && i < config->app_count; i++)
        if (strcmp(config->apps[i].name, app_name) == 0)
            return &config->apps[i];
    return &config->defaults;
}

static void print_section(const struct config *config, const struct app_config *app,
                          enum config_section section, FILE *out)
{
    char *name = text_printable(app->name);
    if (section == SECTION_APP)
        fprintf(out, "\n[app:%s]\n", name);
    else
        fprintf(out, "\n[%s]\n", config_section_names[section]);
    free(name);
    for (const struct config_key *key = config_keys; key < config_keys + config_key_count; key++)
        if (key_fits_section(key, section))
            key->type->print(key, key_field(key, config, app), out);
}

void config_print(const struct config *config, FILE *out)
{
    char *path = text_printable(config->path);
    fprintf(out, "# %s\n", *path ? path : "No config file was found. These are the defaults.");
    free(path);
    for (enum config_section section = 0; section < SECTION_APP; section++)
        print_section(config, &config->defaults, section, out);
    for (size_t i = 0; i < config->app_count; i++)
        print_section(config, &config->apps[i], SECTION_APP, out);
}
