/* Finds and loads hiccup.dll's Linux half. These keep the thread's last error. */
#ifndef CLIENT_WINDOWS_DLL_LOADER_H
#define CLIENT_WINDOWS_DLL_LOADER_H

#include <stdbool.h>

#include "client/windows/calls.h"

/* Set once, when the Linux half is loaded. On Windows itself it stays NULL. */
extern const struct linux_calls *_Atomic linux_half;

bool loader_is_under_wine(void);

/*
 * Looks beside hiccup.dll, and then in the bundle. `folder` is as for hiccup_start_daemon().
 * Returns `linux_half`.
 */
const struct linux_calls *loader_load(const char *folder);

/* Under Wine only. The bundle's Linux path, to be freed with loader_free(); NULL if it has none. */
char *loader_linux_path(const char *folder);
void loader_free(void *memory);

#endif
