# hiccup.dll, its import libraries and its Linux half; docs/proton.md describes them. They are built
# where MinGW and winebuild are installed, unless WINDOWS=no.
MINGW_TARGET := x86_64-w64-mingw32
MINGW_CC ?= $(MINGW_TARGET)-gcc
WINEBUILD ?= $(firstword $(shell command -v winebuild; command -v winebuild-stable))
# LLVM writes the same format as Microsoft's own tool.
DLLTOOL ?= $(or $(shell command -v llvm-dlltool),$(MINGW_TARGET)-dlltool)
WINDOWS_PACKAGES := gcc-mingw-w64-x86-64-win32 wine64-tools
CI_PACKAGES += $(if $(filter x86_64,$(shell uname -m)),$(WINDOWS_PACKAGES))

HAVE_MINGW := $(shell command -v $(MINGW_CC))
FOR_X86_64 := $(filter 1,$(shell echo __x86_64__ | $(CC) $(CFLAGS) -E -P - 2>/dev/null))
WINDOWS ?= $(if $(and $(FOR_X86_64),$(if $(SAN),,yes),$(or $(WINDOWS_PARTS_FROM),\
	$(and $(HAVE_MINGW),$(WINEBUILD)))),yes,no)

# C files that are Windows code. A test adds its own with $(eval $(call windows_sources,FILES)).
MINGW_CPPFLAGS = -I. -Iclient/include
MINGW_HEADERS = $(dir $(shell $(MINGW_CC) -print-file-name=libkernel32.a))../include
MINGW_CFLAGS = -std=c11 $(WARNINGS) -O2 -g
define windows_sources
UNBUILDABLE += $(if $(HAVE_MINGW),,$1)
$(call objects,$1): $(BUILD)/obj/%.o: %.c
	$$(call step,MINGW)
	$Q$(MINGW_CC) $(MINGW_CPPFLAGS) $(MINGW_CFLAGS) -MMD -MP -c -o $$@ $$<
$(1:%.c=$(BUILD)/obj/%.tidy): ALL_CPPFLAGS = --target=$(MINGW_TARGET) $(MINGW_CPPFLAGS) \
	-isystem $$(MINGW_HEADERS)
endef
DLL_SOURCES := $(wildcard client/windows/dll_*.c)
$(eval $(call windows_sources,$(DLL_SOURCES)))
LINUX_HALF_SOURCES := $(filter-out $(DLL_SOURCES),$(wildcard client/windows/*.c))
UNBUILDABLE += $(if $(FOR_X86_64),,$(LINUX_HALF_SOURCES))

ifeq ($(WINDOWS),yes)
# The parts that do not depend on glibc. A bundle's root takes them from outside, with
# WINDOWS_PARTS_FROM, because Debian 11's winebuild ties a library to Wine 5.
WINDOWS_PARTS_DIR := $(or $(WINDOWS_PARTS_FROM),$(BUILD)/obj/windows)
FOR_WINDOWS_LINKERS := hiccup.dll libhiccup.dll.a hiccup.lib
WINDOWS_PARTS := $(addprefix $(WINDOWS_PARTS_DIR)/,$(FOR_WINDOWS_LINKERS) hiccup_wine.s)

ifndef WINDOWS_PARTS_FROM
$(WINDOWS_PARTS_DIR)/hiccup.def: client/core/hiccup.map
	$(call step,GEN)
	$Q{ printf 'LIBRARY hiccup.dll\nEXPORTS\n'; \
		sed -n '/_private_/d; s/^ *\(hiccup_.*\);/\1/p' $<; } >$@
$(WINDOWS_PARTS_DIR)/hiccup.dll: $(call objects,$(DLL_SOURCES)) $(WINDOWS_PARTS_DIR)/hiccup.def
	$(call step,LINK)
	$Q$(MINGW_CC) -shared -nostdlib -s -Wl,--entry=0,--build-id,--no-insert-timestamp -o $@ $^ -lkernel32
$(WINDOWS_PARTS_DIR)/libhiccup.dll.a: $(WINDOWS_PARTS_DIR)/hiccup.def
	$(call step,IMPLIB)
	$Qcd $(@D) && $(MINGW_TARGET)-dlltool -d $(<F) -l $(@F)
$(WINDOWS_PARTS_DIR)/hiccup.lib: $(WINDOWS_PARTS_DIR)/hiccup.def
	$(call step,IMPLIB)
	$Qcd $(@D) && $(DLLTOOL) -m i386:x86-64 -d $(<F) -l $(@F)
# The PE headers by which Wine knows the library. winegcc would also link Wine's start-up code.
$(WINDOWS_PARTS_DIR)/hiccup_wine.s: client/windows/hiccup_wine.spec
	$(call step,GEN)
	$Q$(WINEBUILD) --dll -m64 -fPIC --entry hiccup_wine_main -F hiccup_wine.dll -E $< >$@
endif

WINDOWS_DIR := $(BUILD)/lib/hiccup/windows
WINDOWS_FILES := $(addprefix $(WINDOWS_DIR)/,$(FOR_WINDOWS_LINKERS) hiccup_wine.dll.so)
$(addprefix $(WINDOWS_DIR)/,$(FOR_WINDOWS_LINKERS)): $(WINDOWS_DIR)/%: $(WINDOWS_PARTS_DIR)/%
	$(call step,COPY)
	$Qcp $< $@
$(call objects,$(LINUX_HALF_SOURCES)): PART_CFLAGS += -fvisibility=hidden -fno-plt -fno-lto
$(WINDOWS_DIR)/hiccup_wine.dll.so: $(WINDOWS_PARTS_DIR)/hiccup_wine.s client/windows/linux_half.map \
		$(call objects,$(LINUX_HALF_SOURCES) $(CORE_SOURCES))
	$(call step,LINK)
	$Q$(LINK) -shared -Wl,--version-script=$(filter %.map,$^),-Bsymbolic,-z,defs,-z,nodelete,-z,now \
		-Wl,--wrap=clock_gettime,--wrap=getrandom -o $@ $(filter-out %.map,$^) -pthread
ALL += $(WINDOWS_FILES)
INSTALLS += $(call installs,$(WINDOWS_FILES),$(LIBDIR)/hiccup/windows)
endif
