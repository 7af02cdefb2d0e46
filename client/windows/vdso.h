/*
 * While Windows code runs, Wine 11.5 and later take any system call from outside libc for a Windows
 * one. That includes the vDSO's own, so the linker sends the client's calls of clock_gettime() and
 * getrandom() to vdso.c.
 */
#ifndef CLIENT_WINDOWS_VDSO_H
#define CLIENT_WINDOWS_VDSO_H

/* Until this has found it safe, the vDSO is not used. `wine_version` may be NULL. */
void vdso_use_if_safe(const char *wine_version);

#endif
