/* The child's side of reader.c. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/landlock.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/symbols/llvm_symbolizer.h"
#include "common/symbols/symbol_file.h"
#include "server/symbols/reader.h"

#define MAX_NAME_BYTES 600
#define MAX_INLINED 64
/* All that Landlock's first version can restrict. */
#define ALL_FILE_ACCESS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* Where llvm-symbolizer and its libraries may be. */
static const char *const program_paths[] = {
    "/usr/bin",       "/usr/lib", "/usr/lib64", "/usr/local/bin",
    "/usr/local/lib", "/lib",     "/lib64",     "/etc/ld.so.cache",
};

static void allow(int ruleset, const char *path, uint64_t access)
{
    struct landlock_path_beneath_attr beneath = {access, open(path, O_PATH | O_CLOEXEC)};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &beneath, 0);
}

/* A debug file can name other files for libdw to open, such as another game's. */
static void allow_only_reading(const char *folder, bool with_programs)
{
    struct landlock_ruleset_attr rules = {.handled_access_fs = ALL_FILE_ACCESS};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (ruleset < 0)
        return;
    allow(ruleset, folder, LANDLOCK_ACCESS_FS_READ_FILE);
    for (size_t i = 0; with_programs && i < COUNT_OF(program_paths); i++)
        allow(ruleset, program_paths[i], LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static void confine(rlim_t memory_bytes)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Time for two tries. */
    alarm(2 * SYMBOL_FILE_TIMEOUT_S);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    (void)memory_bytes; /* their shadow memory would count */
#else
    setrlimit(RLIMIT_DATA, &(struct rlimit){memory_bytes, memory_bytes});
#endif
    /* If memory runs out all the same, the kernel should end this process and not the server. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static char *find_supplement(void *folder, const char *id)
{
    return xprintf("%s/%s", (const char *)folder, id);
}

static void print_name(const char *name, char end)
{
    char *cut = xprintf("%.*s", MAX_NAME_BYTES, name ? name : ""), *printable = text_printable(cut);
    printf("%s%c", printable, end);
    free(printable);
    free(cut);
}

static void print_symbols(const struct symbol_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        for (size_t j = 0; j < min_u64(request->symbols[i].count, MAX_INLINED); j++) {
            const struct code_location *location = &request->symbols[i].locations[j];
            printf("%zu\t%u\t", i, location->line);
            print_name(location->function, '\t');
            print_name(location->file, '\n');
        }
    }
}

static int answer(const char *path, char *folder, const struct buffer *addresses)
{
    struct symbol_summary summary;
    int error = symbol_file_summarize(path, &summary);
    if (error)
        return error;
    struct stack_module module = {0};
    memcpy(module.id, summary.id, sizeof module.id);
    size_t count = addresses->size / sizeof(uint64_t);
    struct symbol_request request = {&module, count, (const uint64_t *)addresses->data,
                                     xcalloc(count, sizeof(struct symbol))};

    /* If the DWARF is damaged, the symbol table may still do. */
    enum symbol_level level = SYMBOL_LEVELS;
    while (--level > SYMBOLS_NONE) {
        struct symbol_lookup lookup = {path, level == SYMBOLS_LINES, find_supplement, folder};
        if (summary.has[level] && (!count || symbol_file_resolve(&lookup, &request) == 0))
            break;
    }
    printf("%d\t%s\n", level, summary.id);
    print_symbols(&request);
    for (size_t i = 0; i < count; i++)
        symbol_free(&request.symbols[i]);
    free(request.symbols);
    return fflush(stdout) == 0 ? 0 : -errno;
}

int reader_main(int argc, char **argv)
{
    if (argc != 4)
        return EINVAL;
    char *folder = dirname(xstrdup(argv[2]));
    bool is_pdb = symbol_file_format(argv[2]) == SYMBOL_FORMAT_PDB;
    char *symbolizer = is_pdb ? llvm_symbolizer_find() : NULL;
    if (is_pdb && !symbolizer)
        return ENOPKG;
    free(symbolizer);
    confine(strtoull(argv[3], NULL, 10));
    allow_only_reading(folder, is_pdb);
    struct buffer addresses = {0};
    int error = buffer_read(&addresses, STDIN_FILENO, (size_t)64 * MIB);
    /* Exit handlers, such as a sanitizer's, could no longer open their files. */
    _exit(-(error ? error : answer(argv[2], folder, &addresses)));
}
