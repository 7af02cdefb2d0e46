TEST_NEEDS += $(BUILD)/tests/support/preload/dead_dns.so
$(BUILD)/tests/support/preload/dead_dns.so: $(call objects,tests/support/preload/dead_dns.c)
	$(call step,LINK)
	$Q$(LINK) -shared -o $@ $^ -ldl
