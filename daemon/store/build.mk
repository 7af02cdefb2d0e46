# It may be called before a sanitizer has started, so it is built without.
MACHINE_FAULTS := tests/support/preload/machine_faults
TEST_NEEDS += $(BUILD)/$(MACHINE_FAULTS).so
$(call objects,$(MACHINE_FAULTS).c): SANITIZE_$(SAN) :=
$(BUILD)/$(MACHINE_FAULTS).so: $(call objects,$(MACHINE_FAULTS).c)
	$(call step,LINK)
	$Q$(CC) -shared $(LDFLAGS) -o $@ $^ -ldl
