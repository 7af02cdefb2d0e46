#include "client/windows/dll_loader.h"

#include <windows.h>

#define LINUX_HALF "hiccup_wine.dll.so"

/* In UTF-16 units. Linux could not open a longer path. */
#define PATH_UNITS 4096

const struct linux_calls *_Atomic linux_half;

/* The linker's name for this DLL's handle. */
extern IMAGE_DOS_HEADER __ImageBase;

typedef char *path_converter(const WCHAR *path);

static void *find_export(HMODULE module, const char *name)
{
    return module ? (void *)GetProcAddress(module, name) : NULL;
}

/* NULL on Windows itself. */
static path_converter *wine_path_converter(void)
{
    return find_export(GetModuleHandleW(L"kernel32.dll"), "wine_get_unix_file_name");
}

bool loader_is_under_wine(void)
{
    DWORD last_error = GetLastError();
    bool under_wine = wine_path_converter();
    SetLastError(last_error);
    return under_wine;
}

/* Such as "9.0", or NULL where Wine hides it. */
static const char *wine_version(void)
{
    const char *(*get)(void) = find_export(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    return get ? get() : NULL;
}

static WCHAR *new_path(void)
{
    return HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, PATH_UNITS * sizeof(WCHAR));
}

void loader_free(void *memory)
{
    HeapFree(GetProcessHeap(), 0, memory);
}

/* With its final backslash. `module` is NULL for the executable. */
static bool set_to_folder_of(WCHAR *path, HMODULE module)
{
    DWORD length = GetModuleFileNameW(module, path, PATH_UNITS);
    if (length >= PATH_UNITS)
        return false;
    while (length && path[length - 1] != L'\\')
        length--;
    path[length] = L'\0';
    return length;
}

static bool append(WCHAR *path, const char *utf8)
{
    int length = lstrlenW(path);
    return MultiByteToWideChar(CP_UTF8, 0, utf8, -1, path + length, PATH_UNITS - length);
}

static bool set_to_bundle(WCHAR *path, const char *folder)
{
    if (!folder)
        folder = "hiccup";
    bool absolute = *folder == '\\' || *folder == '/' || (*folder && folder[1] == ':');
    *path = L'\0';
    return (absolute || set_to_folder_of(path, NULL)) && append(path, folder);
}

static bool load_from(WCHAR *folder)
{
    HMODULE module = append(folder, LINUX_HALF) ? LoadLibraryW(folder) : NULL;
    linux_calls_getter *get_calls = find_export(module, "hiccup_wine_calls");
    const struct linux_calls *calls = get_calls ? get_calls(sizeof *calls, wine_version()) : NULL;
    if (calls)
        linux_half = calls;
    return calls;
}

static void explain_failure(void)
{
    static const char text[] =
        "hiccup: " LINUX_HALF ": not found, too old, or it cannot run here\n";
    char debug[2];
    DWORD written;
    if (GetEnvironmentVariableA("HICCUP_DEBUG", debug, sizeof debug) == 1 && *debug == '1')
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, sizeof text - 1, &written, NULL);
}

static void search(const char *folder)
{
    WCHAR *path = new_path();
    if (!path)
        return;
    if (!(set_to_folder_of(path, (HMODULE)&__ImageBase) && load_from(path)) &&
        !(set_to_bundle(path, folder) && append(path, "\\client\\windows\\") && load_from(path)))
        explain_failure();
    loader_free(path);
}

/*
 * It takes no lock, which could deadlock with the loader's if a DllMain() calls us. Threads that
 * race find the same file, and Wine loads it once.
 */
const struct linux_calls *loader_load(const char *folder)
{
    DWORD last_error = GetLastError();
    if (!linux_half && loader_is_under_wine())
        search(folder);
    SetLastError(last_error);
    return linux_half;
}

char *loader_linux_path(const char *folder)
{
    DWORD last_error = GetLastError();
    WCHAR *path = new_path();
    char *linux_path = path && set_to_bundle(path, folder) ? wine_path_converter()(path) : NULL;
    loader_free(path);
    SetLastError(last_error);
    return linux_path;
}
