# The tests build these programs themselves, and skip where a toolchain is missing.
CI_PACKAGES += lld llvm $(if $(filter x86_64,$(shell uname -m)),g++-mingw-w64-x86-64-win32)

# They are also the seeds of two fuzzers.
ifeq ($(SAN),fuzz)
PE_SEED_CC = mkdir -p $(@D) && $(FUZZ_CC) -O2 -g -nostdlib -fuse-ld=lld
AS_MSVC := --target=x86_64-pc-windows-msvc -Wl,/entry:start,/subsystem:console

$(BUILD)/corpus/pe_unwind/shapes.exe: tests/support/pe/shapes.c tests/support/pe/codes.s
	$Q$(PE_SEED_CC) $(AS_MSVC) -Wl,/pdb:$(BUILD)/shapes.pdb -o $@ $^
$(BUILD)/corpus/pe_symbols/dwarf.exe: tests/support/pe/game.cpp
	$Q$(PE_SEED_CC) $(AS_MSVC) -o $(@D)/exports.exe $<
	$Q$(PE_SEED_CC) --target=x86_64-w64-mingw32 -Wl,-e,start -Wl,-Xlink=/ignore:longsections -o $@ $<

fuzz: | $(BUILD)/corpus/pe_unwind/shapes.exe $(BUILD)/corpus/pe_symbols/dwarf.exe
endif
