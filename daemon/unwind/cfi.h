/*
 * Applies DWARF's call frame information, as libdw has parsed it. libdwfl can do this too, but
 * where the rules run out it follows the frame pointer, and may name a wrong caller.
 */
#ifndef DAEMON_UNWIND_CFI_H
#define DAEMON_UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "daemon/unwind/module_format.h"

/* Moves the cursor to the caller. False if there is none, or if the rules need an unknown value. */
bool cfi_step(Dwarf_Frame *rules, struct snapshot *snapshot, struct cursor *cursor);

#endif
