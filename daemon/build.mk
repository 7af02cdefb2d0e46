PACKAGES += libuv1-dev libsqlite3-dev libsystemd-dev libseccomp-dev

SYSTEMD ?= $(call have,libsystemd)
$(eval $(call archive,daemon,libuv sqlite3 libseccomp $(if $(filter yes,$(SYSTEMD)),libsystemd)))
MODULE_CPPFLAGS := $(if $(filter yes,$(SYSTEMD)),-DHAVE_SYSTEMD)
$(eval $(call program,hiccupd,daemon))

# A probe is a file in daemon/probes/ that defines `const struct probe probe_NAME`.
PROBE_SOURCES := $(shell find daemon/probes -name '*.c')
$(eval $(call registry,probes,$(shell sed -n 's/^const struct probe probe_\([a-z_]*\) =.*/\1/p' $(PROBE_SOURCES))))
