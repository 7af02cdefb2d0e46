# Games for tests/e2e/engines.c, which compiles the Windows one itself.
CI_PACKAGES += love $(if $(filter x86_64,$(shell uname -m)),wine wine64 gcc-mingw-w64-x86-64-win32)
UNBUILDABLE += tests/support/engines/d3d11_game.c
