/* A DLL for stalls.c, which clang builds as MSVC would: with a PDB, and no table for a leaf. */
__declspec(dllimport) unsigned long long GetTickCount64(void);

static __attribute__((noinline)) void decompress(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

__declspec(dllexport) void planted_library(unsigned long long end_ms)
{
    while (GetTickCount64() < end_ms)
        decompress();
}
