# `make bundle`: the folder that a studio ships with its game. docs/bundle.md describes it.
BUNDLE_PACKAGES := gcc make libc6-dev pkg-config libuv1-dev libcurl4-openssl-dev libcjson-dev \
	libsqlite3-dev zlib1g-dev libncurses-dev libdw-dev libseccomp-dev \
	$(if $(filter x86_64,$(shell uname -m)),gcc-multilib)
BUNDLE := build/bundle/hiccup
.PHONY: bundle $(BUNDLE)

ifdef BUNDLE_ROOT
# Only entering the root needs root's rights. What is built stays the user's.
AS_BUILD_OWNER = setpriv --clear-groups \
	$(shell stat -Lc '--reuid=%u --regid=%g' $(firstword $(wildcard build) .))
bundle: $(WINDOWS_PARTS)
	$Qconfig/bundle/make-root '$(BUNDLE_ROOT)' $(BUNDLE_PACKAGES)
	$Qconfig/bundle/in-root '$(BUNDLE_ROOT)' $(AS_BUILD_OWNER) make bundle V=$(V) WERROR=$(WERROR) \
		WINDOWS=$(WINDOWS) WINDOWS_PARTS_FROM=$(WINDOWS_PARTS_DIR)
else
# Each system has its own objects, because one tree may be built in several roots.
bundle:
	$Q$(MAKE) $(BUNDLE) SAN= SYSTEMD=no DEMANGLER=no 'LAUNCHER_RPATH=$$$$ORIGIN/../lib' \
		BUILD=build/bundle/$$(. /etc/os-release && echo "$$ID$$VERSION_ID")
endif

ifeq ($(MAKECMDGOALS),$(BUNDLE))
$(BUILD)/bin/hiccupd: private MODULE_LIBS += $(RPATH_FLAGS)
BUNDLE_FILES := $(filter $(BUILD)/lib/% $(BUILD)/share/vulkan/%,$(ALL))
$(BUNDLE): $(BUILD)/bin/hiccup $(BUILD)/bin/hiccupd $(BUNDLE_FILES)
	$Qconfig/bundle/assemble $(BUILD) $@ $(BUNDLE_FILES:$(BUILD)/%=%)
endif
