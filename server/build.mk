# hiccup-server is built where its libraries are, so a player's bundle needs none of them.
PACKAGES += libmicrohttpd-dev libgnutls28-dev
SERVER_MODULES := libmicrohttpd gnutls
SERVER_LIBS := $(call libs_of,$(SERVER_MODULES))

# The files that the server serves, as PATH:NAME. dashboard/build.mk may add to them.
SERVER_PAGES := server/dashboard/pages
SERVER_FILES := $(foreach file,$(sort $(shell find $(SERVER_PAGES) -type f)),$(file):$(file:$(SERVER_PAGES)/%=%))
include $(wildcard server/*/build.mk)
SERVER_FILE_PATHS := $(foreach pair,$(SERVER_FILES),$(firstword $(subst :, ,$(pair))))

$(BUILD)/gen/server_files.list: FORCE
	@mkdir -p $(@D) && echo '$(SERVER_FILES)' >$@.new && { $(keep_if_same); }
$(BUILD)/gen/server_files.h: server/http/embed $(BUILD)/gen/server_files.list $(SERVER_FILE_PATHS)
	$(call step,GEN)
	$Q$< $(SERVER_FILES) >$@
$(call objects,server/http/files.c): $(BUILD)/gen/server_files.h

SERVER_ARCHIVE := $(BUILD)/obj/server.a
SERVER_OBJECTS := $(call objects,$(sort $(shell find server -mindepth 2 -name '*.c')))
$(BUILD)/obj/server/%: PART_CPPFLAGS += $(MODULE_CPPFLAGS) $(call cflags_of,$(SERVER_MODULES))
$(SERVER_OBJECTS): | $(call needs,$(MODULES) $(SERVER_MODULES))
$(SERVER_ARCHIVE): $(SERVER_OBJECTS)
	$(call step,AR)
	$Qrm -f $@ && $(AR) qcs $@ $^
$(BUILD)/bin/hiccup-server: $(call objects,server/main.c) $(SERVER_ARCHIVE) $(BUILD)/obj/common.a
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ $(SERVER_LIBS) $(MODULE_LIBS)

SERVER_UNIT := $(BUILD)/gen/systemd/hiccup-server.service
$(SERVER_UNIT): systemd/system/hiccup-server.service.in $(BUILD)/gen/paths.sed
	$(call step,GEN)
	$Qsed -f $(BUILD)/gen/paths.sed $< >$@

HAVE_SERVER := $(if $(filter-out $(wildcard $(SERVER_FILE_PATHS)),$(SERVER_FILE_PATHS)),,\
	$(call have,$(SERVER_MODULES)))
ifneq ($(strip $(HAVE_SERVER)),)
ALL += $(BUILD)/bin/hiccup-server $(SERVER_UNIT)
INSTALLS += $(call installs,$(BUILD)/bin/hiccup-server,$(BINDIR)) \
	$(call installs,$(SERVER_UNIT),$(SYSTEM_UNIT_DIR))
# The server looks for its config in /etc alone.
CONFIG_NAMES += $(if $(filter /etc,$(SYSCONFDIR)),hiccup-server.conf)
else ifneq ($(filter install,$(MAKECMDGOALS)),)
$(info libmicrohttpd, GnuTLS or Chart.js is missing, so hiccup-server is left out.)
endif

# A test program whose name starts with "server" can call the server's functions.
SERVER_TESTS := $(call programs_in,tests/unit/server*.c tests/e2e/server*.c tests/bench/server*.c \
	tests/fuzz/server*.c)
$(SERVER_TESTS): $(SERVER_ARCHIVE)
$(SERVER_TESTS): PART_LIBS += $(SERVER_LIBS)

# For the test that Segment's own SDK can deliver to it.
deps-ci: install-segment-sdk
.PHONY: install-segment-sdk
install-segment-sdk:
	@.ci/install-npm @segment/analytics-node@3.1.0 build/node-sdk
