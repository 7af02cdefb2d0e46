PACKAGES += libuv1-dev libcjson-dev libsqlite3-dev libinih-dev zlib1g-dev libsystemd-dev \
	libncurses-dev ca-certificates
# Any of libcurl's flavours will do, and installing one removes the others.
PACKAGES += $(if $(call have,libcurl),,libcurl4-openssl-dev)

SYSTEMD ?= $(call have,libsystemd)
DAEMON_MODULES := libuv libcurl libcjson sqlite3 inih zlib ncursesw \
	$(if $(filter yes,$(SYSTEMD)),libsystemd)
DAEMON_CPPFLAGS := $(call cflags_of,$(DAEMON_MODULES)) \
	$(if $(filter yes,$(SYSTEMD)),-DHAVE_SYSTEMD)
DAEMON_LIBS := $(call libs_of,$(DAEMON_MODULES)) -lm -pthread
$(BUILD)/obj/daemon/%: PART_CPPFLAGS += $(DAEMON_CPPFLAGS)

# Both programs and the tests take what they need from one archive.
DAEMON_SOURCES := $(filter-out %/main.c,$(shell find daemon -name '*.c' | sort))
$(call objects,$(DAEMON_SOURCES) daemon/main.c daemon/cli/main.c): | $(call needs,$(DAEMON_MODULES))
DAEMON_ARCHIVE := $(BUILD)/obj/daemon.a
$(DAEMON_ARCHIVE): $(call objects,$(DAEMON_SOURCES))
	$(call step,AR)
	$Qrm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bin/hiccupd: $(call objects,daemon/main.c) $(DAEMON_ARCHIVE)
$(BUILD)/bin/hiccup: $(call objects,daemon/cli/main.c) $(DAEMON_ARCHIVE) $(BUILD)/lib/libhiccup.a
PROGRAMS := $(BUILD)/bin/hiccupd $(BUILD)/bin/hiccup
$(PROGRAMS):
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ $(DAEMON_LIBS)
ALL += $(PROGRAMS)
INSTALLS += $(call installs,$(PROGRAMS),$(BINDIR))

# The tables of subcommands and of probes have one entry for each file in their folder.
GENERATED += $(BUILD)/gen/commands.def $(BUILD)/gen/probes.def
$(BUILD)/gen/commands.def: FOLDER := daemon/cli/commands
$(BUILD)/gen/probes.def: FOLDER := daemon/ingest/probes
$(BUILD)/gen/%.def: FORCE
	@mkdir -p $(@D) && echo '$(patsubst $(FOLDER)/%.c,ENTRY(%),$(sort $(wildcard $(FOLDER)/*.c)))' \
		>$@.new && { $(keep_if_same); }
