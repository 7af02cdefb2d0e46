CI_PACKAGES += systemd systemd-container iproute2

SYSTEM_UNIT_DIR ?= $(PREFIX)/lib/systemd/system
USER_UNIT_DIR ?= $(PREFIX)/lib/systemd/user

# Each service is the part that both share, followed by its own.
$(BUILD)/gen/systemd/%.service: systemd/common.service.in systemd/%.service.in $(BUILD)/gen/paths.sed
	$(call step,GEN)
	$Qsed -f $(BUILD)/gen/paths.sed $(filter %.in,$^) >$@

units_for = systemd/$1/hiccupd.socket $(BUILD)/gen/systemd/$1/hiccupd.service
ALL += $(call units_for,system) $(call units_for,user)
INSTALLS += $(call installs,systemd/lab-stacks.conf,$(DATADIR)/hiccup) \
	$(call installs,$(call units_for,system),$(SYSTEM_UNIT_DIR)) \
	$(call installs,$(call units_for,user),$(USER_UNIT_DIR))
