/* Symbols in a PDB file, as llvm-symbolizer reads them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/symbols/llvm_symbolizer.h"
#include "common/symbols/symbol_reader.h"

#define ANONYMOUS "(anonymous namespace)"

static int summarize(int fd, uint64_t size, struct symbol_summary *summary)
{
    struct pdb_identity identity;
    int error = pdb_read_identity(fd, size, &identity);
    if (error)
        return error;
    pe_format_id(identity.guid, identity.age, summary->id);
    summary->has[SYMBOLS_LINES] = !identity.is_stripped;
    return 0;
}

/* Spells it as other compilers do, so that a stutter has one id in Windows and Linux builds. */
static char *standard_name(const char *name)
{
    static const char *const spellings[] = {"`anonymous namespace'", "`anonymous-namespace'"};
    char *copy = xstrdup(name);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        for (char *at; (at = strstr(copy, spellings[i]));)
            memcpy(at, ANONYMOUS, sizeof ANONYMOUS - 1);
    return copy;
}

/* {"Symbol": [{"FunctionName", "FileName", "Line"}, …]}, innermost first, or {"Error": …}. */
static int take_line(const char *line, bool has_inlined_lines, struct symbol *symbol)
{
    cJSON *json = json_parse(line, strlen(line));
    const cJSON *locations = json_get(json, "Symbol");
    int error = cJSON_IsArray(locations) ? 0 : -EBADMSG;
    for (const cJSON *location = error ? NULL : locations->child; location;
         location = location->next) {
        const char *function = json_get_text(location, "FunctionName", "");
        const char *file = json_get_text(location, "FileName", "");
        if (!*function) {
            symbol_free(symbol);
            break;
        }
        bool has_line = *file && (has_inlined_lines || !location->next);
        char *name = standard_name(function);
        symbol_add(symbol, name, *file ? file : NULL,
                   has_line ? (unsigned)json_get_count(location, "Line") : 0);
        free(name);
    }
    cJSON_Delete(json);
    return error;
}

static int read_symbols(int fd, uint64_t size, const struct symbol_lookup *lookup,
                        const struct symbol_request *request)
{
    (void)lookup;
    struct pdb_identity identity;
    struct llvm_answer answer = {0};
    /* No module is that large, and llvm-symbolizer would drop the high bits. */
    struct symbol_request within = *request;
    within.count = symbol_request_find(request, UINT32_MAX);
    int error = pdb_read_identity(fd, size, &identity);
    if (!error)
        error = llvm_symbolizer_run(fd, &identity, &within, &answer);
    char *rest = answer.json.data;
    for (size_t i = 0; i < within.count && !error; i++)
        error = rest
                    ? take_line(strsep(&rest, "\n"), answer.has_inlined_lines, &request->symbols[i])
                    : -EBADMSG;
    buffer_free(&answer.json);
    return error;
}

const struct symbol_reader pdb_reader = {PDB_MAGIC, summarize, read_symbols};
