# Through the shared library, which is the slower way.
$(BUILD)/tests/bench/client: $(BUILD)/obj/tests/bench/client.o $(BUILD)/lib/libhiccup.so \
		$(SUPPORT_ARCHIVE) $(ARCHIVES)
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -Wl,-rpath,$(abspath $(BUILD))/lib $(TEST_LIBS)
