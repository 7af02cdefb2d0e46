# It may be called before a sanitizer has started, so it is built without.
MACHINE_FAULTS := tests/support/preload/machine_faults
TEST_NEEDS += $(BUILD)/$(MACHINE_FAULTS).so
$(call objects,$(MACHINE_FAULTS).c): PART_CFLAGS += -fno-sanitize=all
$(BUILD)/$(MACHINE_FAULTS).so: $(call objects,$(MACHINE_FAULTS).c)
	$(call step,LINK)
	$Q$(CC) -shared $(LDFLAGS) -o $@ $^ -ldl
