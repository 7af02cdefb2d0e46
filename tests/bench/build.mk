# Through the shared library, which is the slower way.
$(BUILD)/tests/bench/client: $(BUILD)/obj/tests/bench/client.o $(BUILD)/lib/libhiccup.so \
		$(SUPPORT_ARCHIVE) $(ARCHIVES)
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -Wl,-rpath,$(abspath $(BUILD))/lib $(TEST_LIBS)

# The confusion table plants GPU work and pipeline creation too, with a shader of the Vulkan example.
CAUSES_BENCH := tests/bench/causes
ifeq ($(and $(call have,'vulkan >= 1.3' xcb),$(shell command -v glslangValidator)),)
UNBUILDABLE += $(CAUSES_BENCH).c tests/support/vulkan/presenter.c
else
$(call objects,$(CAUSES_BENCH).c): $(BUILD)/gen/vulkan_game/particles.comp.h
$(call objects,$(CAUSES_BENCH).c): PART_CPPFLAGS += $(call cflags_of,vulkan)
$(BUILD)/$(CAUSES_BENCH): $(call objects,tests/support/vulkan/presenter.c)
$(BUILD)/$(CAUSES_BENCH): PART_LIBS += $(call libs_of,vulkan xcb)
endif
