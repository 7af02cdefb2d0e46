#include "common/symbols/llvm_symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/pe/headers.h"

#define PROGRAM "llvm-symbolizer"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin"
#define MAX_ANSWER_BYTES ((size_t)256 * MIB)
#define CANNOT_START 127
#define FIRST_EXACT_VERSION 15
#define LAST_SOUGHT_VERSION 50

#define STUB_ADDRESS 0x1000
#define FD_PATH_SIZE 32

/*
 * llvm-symbolizer takes only an executable, and finds the PDB from there. This stub is an
 * executable with nothing but the link to the PDB.
 */
struct stub {
    struct pe_dos_header dos;
    struct pe_header header;
    struct pe_section section;
    struct stub_contents {
        struct pe_debug_entry entry;
        struct pe_codeview record;
        char pdb_path[FD_PATH_SIZE];
    } contents;
};

static char *find_on_path(const char *name)
{
    const char *path = getenv("PATH");
    char *folders = xstrdup(path ? path : DEFAULT_PATH), *rest = folders, *found = NULL;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        found = xprintf("%s/%s", folder, name);
        if (*folder != '/' || access(found, X_OK) != 0) {
            free(found);
            found = NULL;
        }
    }
    free(folders);
    return found;
}

char *llvm_symbolizer_find(void)
{
    for (int version = LAST_SOUGHT_VERSION; version >= FIRST_EXACT_VERSION; version--) {
        char name[32];
        snprintf(name, sizeof name, PROGRAM "-%d", version);
        char *found = find_on_path(name);
        if (found)
            return found;
    }
    return find_on_path(PROGRAM);
}

static void format_fd_path(int fd, char path[FD_PATH_SIZE])
{
    snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
}

static struct stub make_stub(int pdb_fd, const struct pdb_identity *identity)
{
    struct stub stub = {
        .dos = {PE_MAGIC, .header_offset = offsetof(struct stub, header)},
        .header = {PE_SIGNATURE, PE_MACHINE_X86_64, .section_count = 1,
                   .optional_size = sizeof stub.header.optional,
                   .optional = {PE_MAGIC_64_BIT, .directory_count = PE_DIRECTORIES}},
        .section = {".rdata", sizeof stub.contents, STUB_ADDRESS, sizeof stub.contents,
                    .file_offset = offsetof(struct stub, contents)},
        .contents.entry = {.type = PE_DEBUG_CODEVIEW,
                           .size = sizeof stub.contents - sizeof stub.contents.entry,
                           .address = STUB_ADDRESS + sizeof stub.contents.entry},
        .contents.record = {PE_CODEVIEW_SIGNATURE, .age = identity->age},
    };
    stub.header.optional.directories[PE_DIRECTORY_DEBUG] =
        (struct pe_directory){STUB_ADDRESS, sizeof stub.contents.entry};
    memcpy(stub.contents.record.guid, identity->guid, sizeof identity->guid);
    format_fd_path(pdb_fd, stub.contents.pdb_path);
    return stub;
}

/* Returns a descriptor at the start of a file with those bytes, or -errno. */
static int make_file(const void *bytes, size_t size)
{
    int fd = memfd_create(PROGRAM, MFD_CLOEXEC);
    int error = fd < 0 ? -errno : file_write(fd, bytes, size);
    if (!error && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return error ? error : -EIO;
}

static int make_input(const struct symbol_request *request)
{
    struct buffer text = {0};
    for (size_t i = 0; i < request->count; i++)
        buffer_printf(&text, "0x%" PRIx64 "\n", request->addresses[i]);
    int fd = make_file(buffer_text(&text), text.size);
    buffer_free(&text);
    return fd;
}

struct launch {
    char *program;
    int pdb_fd, stub_fd, input_fd;
};

static _Noreturn void become_program(const struct launch *launch, char *const *arguments,
                                     int output_fd)
{
    /* The parent's time limit then holds for this process too. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Without an environment it asks no debuginfod server. Its errors are in its output too. */
    int ignored = memfd_create("errors", MFD_CLOEXEC);
    if (dup2(launch->input_fd, STDIN_FILENO) >= 0 && dup2(output_fd, STDOUT_FILENO) >= 0 &&
        dup2(ignored, STDERR_FILENO) >= 0 && fcntl(launch->pdb_fd, F_SETFD, 0) == 0 &&
        fcntl(launch->stub_fd, F_SETFD, 0) == 0)
        execve(launch->program, arguments, (char *[]){NULL});
    _exit(CANNOT_START);
}

static int run(const struct launch *launch, char *const *arguments, struct buffer *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    pid_t child = fork();
    if (child == 0)
        become_program(launch, arguments, ends[1]);
    int error = child < 0 ? -errno : 0;
    close(ends[1]);
    if (!error)
        error = buffer_read(output, ends[0], MAX_ANSWER_BYTES);
    close(ends[0]);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (error || !status)
        return error;
    return WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_START ? -ENOPKG : -EBADMSG;
}

static int ask(const struct launch *launch, struct llvm_answer *answer)
{
    struct buffer text = {0};
    int error = run(launch, (char *[]){launch->program, "--version", NULL}, &text);
    const char *version = strstr(buffer_text(&text), "LLVM version ");
    answer->has_inlined_lines =
        version && strtol(version + strlen("LLVM version "), NULL, 10) >= FIRST_EXACT_VERSION;
    buffer_free(&text);

    char stub_path[FD_PATH_SIZE];
    format_fd_path(launch->stub_fd, stub_path);
    /* Short names are as in the source. A linkage name may be that of the nearest public symbol. */
    char *arguments[] = {launch->program,     "--output-style=JSON",
                         "--functions=short", "--inlines",
                         "--no-demangle",     "--obj",
                         stub_path,           NULL};
    return error ? error : run(launch, arguments, &answer->json);
}

int llvm_symbolizer_run(int pdb_fd, const struct pdb_identity *identity,
                        const struct symbol_request *request, struct llvm_answer *answer)
{
    struct stub stub = make_stub(pdb_fd, identity);
    struct launch launch = {llvm_symbolizer_find(), pdb_fd, make_file(&stub, sizeof stub),
                            make_input(request)};
    int error = !launch.program       ? -ENOPKG
                : launch.stub_fd < 0  ? launch.stub_fd
                : launch.input_fd < 0 ? launch.input_fd
                                      : ask(&launch, answer);
    if (launch.stub_fd >= 0)
        close(launch.stub_fd);
    if (launch.input_fd >= 0)
        close(launch.input_fd);
    free(launch.program);
    return error;
}
