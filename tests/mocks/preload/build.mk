TEST_NEEDS += $(BUILD)/tests/mocks/preload/dead_dns.so
$(BUILD)/tests/mocks/preload/dead_dns.so: $(call objects,tests/mocks/preload/dead_dns.c)
	$(call step,LINK)
	$Q$(LINK) -shared -o $@ $^ -ldl

TEST_NEEDS += $(BUILD)/tests/mocks/preload/yama.so
$(call objects,tests/mocks/preload/yama.c): SANITIZE_$(SAN) :=
$(BUILD)/tests/mocks/preload/yama.so: $(call objects,tests/mocks/preload/yama.c)
	$(call step,LINK)
	$Q$(CC) -shared $(LDFLAGS) -o $@ $^

# It may be called before a sanitizer has started, so it is built without.
MACHINE_FAULTS := tests/mocks/preload/machine_faults
TEST_NEEDS += $(BUILD)/$(MACHINE_FAULTS).so
$(call objects,$(MACHINE_FAULTS).c): SANITIZE_$(SAN) :=
$(BUILD)/$(MACHINE_FAULTS).so: $(call objects,$(MACHINE_FAULTS).c)
	$(call step,LINK)
	$Q$(CC) -shared $(LDFLAGS) -o $@ $^ -ldl
