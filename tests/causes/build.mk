# The confusion table plants GPU work and pipeline creation too, with a shader of the Vulkan example.
CAUSES_BENCH := tests/bench/causes
ifeq ($(and $(call have,'vulkan >= 1.3'),$(shell command -v glslangValidator)),)
UNBUILDABLE += $(CAUSES_BENCH).c
else
$(call objects,$(CAUSES_BENCH).c): $(BUILD)/gen/vulkan_game/particles.comp.h
$(call objects,$(CAUSES_BENCH).c): PART_CPPFLAGS += $(call cflags_of,vulkan)
$(BUILD)/$(CAUSES_BENCH): PART_LIBS += $(call libs_of,vulkan)
endif

# This test makes up the clocks, to put the machine to sleep.
$(BUILD)/tests/unit/hang: PART_LIBS += -Wl,--wrap=clock_gettime
