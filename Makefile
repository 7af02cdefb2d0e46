# The rules that every part shares. Each part says what it builds, installs and needs in its own
# build.mk; CONTRIBUTING.md lists the variables that it can add to.

VERSION := 0.2.0
PREFIX ?= /usr/local
$(if $(word 2,$(PREFIX)),$(error PREFIX cannot contain a space))
# It is written into installed files, and not every shell expands the ~ in PREFIX=~/.local.
override PREFIX := $(abspath $(patsubst ~/%,$(HOME)/%,$(PREFIX)))
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)

# SAN=asan (with UBSan) or SAN=tsan builds everything under a sanitizer, in a folder of its own.
BUILD ?= build$(if $(SAN),/$(SAN))
SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_tsan := -fsanitize=thread
SANITIZE_coverage := --coverage -fprofile-update=atomic -DCOVERAGE

CFLAGS ?= -O$(if $(SAN),1,2) -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 $(if $(WERROR),-Werror)
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DHICCUP_BUILD_VERSION='"$(VERSION)"' \
	-I. -Iclient/include -I$(BUILD)/gen $(PART_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 $(WARNINGS) -fPIC $(SANITIZE_$(SAN)) $(PART_CFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZE_$(SAN)) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)
PKG_CONFIG ?= pkg-config
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps deps-ci install uninstall clean lint format

# Under sudo, what is built in the user's folder is built as the user, who can then build again.
BUILD_OWNER = $(shell stat -Lc %u $(firstword $(wildcard build) .))
ifeq ($(and $(SUDO_UID),$(shell command -v setpriv),$(shell id -u):$(BUILD_OWNER)),0:$(SUDO_UID))
build/%: SHELL := setpriv --reuid=$(SUDO_UID) --regid=$(SUDO_GID) --init-groups $(SHELL)
endif

Q := $(if $(V),,@)
step = @mkdir -p $(@D) $(if $(V),,&& printf '  %-6s %s\n' $1 $@)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
have = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo yes)
cflags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1 2>/dev/null))
libs_of = $(shell $(PKG_CONFIG) --libs $1 2>/dev/null)

# `TARGETS: | $(call needs,MODULES)` names a missing library before the compiler trips over it.
needs = $(if $(call have,$1),,$(foreach module,$1,$(if $(call have,$(module)),,missing/$(module))))
missing/%:
	$(error $(PKG_CONFIG) cannot find $*: run `make deps` first)

# $(call installs,FILES,FOLDER) for INSTALLS. Links stay links, and programs stay executable.
installs = $(foreach file,$1,$(file):$2/$(notdir $(file)))

# Ends a recipe that wrote $@.new: an unchanged file keeps its date and rebuilds nothing.
keep_if_same = cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# A game needs no run path to find libraries under /usr.
DROP_RPATH := $(if $(filter /usr,$(PREFIX)),-e 's/ -Wl.-rpath[^ ]*//')

# $(eval $(call library,NAME,SOURCES,MAP,LIBS)): libNAME.a, libNAME.so and, from NAME.pc.in beside
# the linker map, NAME.pc. The archive holds one object whose hidden symbols are local, so that
# no internal name can clash with the game's.
define library
$(call objects,$2): PART_CFLAGS += -fvisibility=hidden -fno-plt -fno-lto
$(BUILD)/lib/lib$1.a: $(call objects,$2)
	$$(call step,AR)
	$Q$$(CC) -r -nostdlib -Wl,--force-group-allocation -o $(BUILD)/obj/lib$1.o $$^
	$Q$$(OBJCOPY) --localize-hidden $(BUILD)/obj/lib$1.o
	$Qrm -f $$@ && $$(AR) rcs $$@ $(BUILD)/obj/lib$1.o
$(BUILD)/lib/lib$1.so.$(VERSION): $(call objects,$2) $3 $(filter $(BUILD)/%,$4)
	$$(call step,LINK)
	$Q$$(LINK) -shared -Wl,-soname,lib$1.so.0,--version-script=$3,-z,nodelete,-z,now -o $$@ \
		$$(filter %.o,$$^) $4
$(BUILD)/lib/lib$1.so.0: $(BUILD)/lib/lib$1.so.$(VERSION)
	$Qln -sf $$(<F) $$@
$(BUILD)/lib/lib$1.so: $(BUILD)/lib/lib$1.so.0
	$Qln -sf $$(<F) $$@
$(BUILD)/gen/$1.pc: $(dir $3)$1.pc.in $(BUILD)/gen/paths.sed
	$Qsed -f $(BUILD)/gen/paths.sed $(DROP_RPATH) $$< >$$@
ALL += $(BUILD)/lib/lib$1.a $(BUILD)/lib/lib$1.so
INSTALLS += $(call installs,$(addprefix $(BUILD)/lib/lib$1.,a so so.0 so.$(VERSION)),$(LIBDIR)) \
	$(call installs,$(BUILD)/gen/$1.pc,$(LIBDIR)/pkgconfig)
endef

# $(eval $(call archive,FOLDER,MODULES)): all of that folder but its main.c, for the programs and the
# tests to take what they need from. MODULES are the pkg-config names of the libraries that it adds.
define archive
MODULES += $2
$(BUILD)/obj/$1/%: PART_CPPFLAGS += $$(MODULE_CPPFLAGS)
$(call objects,$(shell find $1 -name '*.c')): | $(call needs,$(MODULES) $2)
$(BUILD)/obj/$1.a: $(call objects,$(sort $(shell find $1 -name '*.c' ! -name main.c)))
	$$(call step,AR)
	$Qrm -f $$@ && $$(AR) qcs $$@ $$^
endef
ARCHIVES := $(patsubst %,$(BUILD)/obj/%.a,cli daemon common)

# $(eval $(call program,NAME,FOLDER)): a program from that folder's main.c.
define program
$(BUILD)/bin/$1: $(call objects,$2/main.c) $(BUILD)/obj/$2.a $(filter-out %/cli.a,$(ARCHIVES))
	$$(call step,LINK)
	$Q$$(LINK) -o $$@ $$^ $$(MODULE_LIBS)
PROGRAMS += $(BUILD)/bin/$1
ALL += $(BUILD)/bin/$1
INSTALLS += $(call installs,$(BUILD)/bin/$1,$(BINDIR))
endef

# $(eval $(call registry,NAME,ENTRIES)): NAME.def, a header with ENTRY(x) for each of the entries.
define registry
GENERATED += $(BUILD)/gen/$1.def
$(BUILD)/gen/$1.def: FORCE
	@mkdir -p $$(@D) && echo '$(patsubst %,ENTRY(%),$(sort $2))' >$$@.new && { $$(keep_if_same); }
endef

PACKAGES := gcc g++ libc6-dev pkg-config
CI_PACKAGES := clang clang-format clang-tidy shellcheck

# What can be built depends on the packages, and make looks for them before it runs any recipe.
# So `make deps GOAL` installs them and then starts a second make for GOAL.
AFTER_DEPS := $(if $(filter deps,$(MAKECMDGOALS)),$(filter-out deps,$(MAKECMDGOALS)))
ifneq ($(AFTER_DEPS),)
.PHONY: $(AFTER_DEPS)
deps:
	@$(MAKE) deps
	@$(MAKE) $(AFTER_DEPS)
$(AFTER_DEPS): deps
	@:
else

include client/core/build.mk common/build.mk daemon/build.mk cli/build.mk
MODULE_CPPFLAGS += $(call cflags_of,$(MODULES))
MODULE_LIBS := $(call libs_of,$(MODULES)) $(OTHER_LIBS) -lm -pthread
include tests/build.mk server/build.mk
include $(filter-out client/core/build.mk,$(wildcard client/*/build.mk cli/*/build.mk \
	tests/*/build.mk tests/*/*/build.mk config/*/build.mk systemd/build.mk debian/build.mk docs/build.mk))

deps:
	@.ci/install-packages $(sort $(PACKAGES))
deps-ci:
	@.ci/install-packages $(sort $(PACKAGES) $(CI_PACKAGES))

all: $(ALL)

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	$(call step,CC)
	$Q$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
# What has the version compiled in is built again when that changes.
$(BUILD)/gen/version: FORCE
	@mkdir -p $(@D) && echo $(VERSION) >$@.new && { $(keep_if_same); }
$(call objects,$(shell grep -rl --include='*.c' HICCUP_BUILD_VERSION $(wildcard daemon cli server tests))): \
	$(BUILD)/gen/version
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# Templates (*.in) name the install folders as @PREFIX@, @BINDIR@ and so on.
$(BUILD)/gen/paths.sed: FORCE
	@mkdir -p $(@D) && printf 's|@%s@|%s|g\n' $(foreach name,VERSION PREFIX BINDIR LIBDIR \
		INCLUDEDIR DATADIR SYSCONFDIR,$(name) '$($(name))') >$@.new && { $(keep_if_same); }
.PHONY: FORCE

# A config is the administrator's: it is installed only if absent, and removed only if unchanged.
CONFIG_NAMES += hiccupd.conf
CONFIG_DIR := $(DESTDIR)$(SYSCONFDIR)/hiccup
LDCONFIG := $(if $(DESTDIR),,$(if $(filter /etc,$(SYSCONFDIR)),ldconfig))
OWN_FOLDERS := $(addsuffix /hiccup,$(DATADIR) $(LIBDIR) $(LIBDIR)/cmake $(SYSCONFDIR))
INSTALLS += $(call installs,$(wildcard client/include/*),$(INCLUDEDIR)) \
	$(call installs,proto/events.schema.json,$(DATADIR)/hiccup)
install: $(foreach pair,$(INSTALLS),$(firstword $(subst :, ,$(pair))))
	@set -e; umask 022; for pair in $(INSTALLS); do \
		from=$${pair%%:*} to="$(DESTDIR)$${pair#*:}"; mkdir -p "$${to%/*}"; \
		if [ -L $$from ]; then cp -Pf $$from "$$to"; \
		elif [ -x $$from ]; then install -m 755 $$from "$$to"; \
		else install -m 644 $$from "$$to"; fi; done
	@set -e; for name in $(CONFIG_NAMES); do to="$(CONFIG_DIR)/$$name"; \
		[ -e "$$to" ] || install -D -m 644 config/$$name "$$to"; done
	@$(LDCONFIG)
	@echo "Installed under $(DESTDIR)$(PREFIX)"
uninstall:
	@for pair in $(INSTALLS); do rm -f "$(DESTDIR)$${pair#*:}"; done
	@for name in $(CONFIG_NAMES); do to="$(CONFIG_DIR)/$$name"; \
		if cmp -s config/$$name "$$to"; then rm "$$to"; fi; done
	@for folder in $(OWN_FOLDERS); do [ ! -d "$(DESTDIR)$$folder" ] || \
		find "$(DESTDIR)$$folder" -type d -empty -delete; done
	@$(LDCONFIG)

clean:
	rm -rf build

# `make lint FILES='a.c b.h'` checks those files alone.
FILES ?= $(shell find $(wildcard .ci proto client bindings common daemon cli server tests config systemd debian docs *.md) -type f)
C_FILES = $(filter %.c %.h %.cpp %.hpp,$(FILES))
SCRIPTS = $(shell grep -lE '^\#!.*(/| )(ba)?sh$$' /dev/null $(filter-out $(C_FILES) %.md,$(FILES)))
lint: $(patsubst %.c,$(BUILD)/obj/%.tidy,$(filter-out $(UNBUILDABLE),$(filter %.c,$(FILES))))
	$Q$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))
	$Q.ci/check-includes $(C_FILES)
	$Q.ci/check-links $(filter %.md,$(FILES))
	$Q$(if $(SCRIPTS),shellcheck -x $(SCRIPTS))
format:
	$Qclang-format -i $(C_FILES)

# Last, because its rules depend on what the other parts build and on FILES.
include bindings/build.mk

# How many states clang's analyzer explores from one function. Its default, 225000, takes four times
# as long.
ANALYZER_NODES ?= 50000

# The object file stands for the headers that the source includes.
$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	$(call step,TIDY)
	$Qclang-tidy --quiet $< -- -std=c11 $(ALL_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

endif
