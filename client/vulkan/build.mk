PACKAGES += libvulkan-dev mesa-vulkan-drivers
CI_PACKAGES += vulkan-validationlayers

# The library takes only the headers from Vulkan: the engine hands it the functions.
VULKAN_SOURCES := $(wildcard client/vulkan/*.c)
VULKAN_TESTS := $(wildcard tests/unit/vulkan_*.c tests/e2e/vulkan_*.c tests/bench/vulkan*.c)
ifneq ($(call have,'vulkan >= 1.3'),)
$(call objects,$(VULKAN_SOURCES) $(VULKAN_TESTS)): PART_CPPFLAGS += $(call cflags_of,vulkan)
$(eval $(call library,hiccup-vulkan,$(VULKAN_SOURCES),client/vulkan/hiccup-vulkan.map,\
	$(BUILD)/lib/libhiccup.so))
$(VULKAN_TESTS:%.c=$(BUILD)/%): $(BUILD)/lib/libhiccup-vulkan.a
$(VULKAN_TESTS:%.c=$(BUILD)/%): PART_LIBS += $(call libs_of,vulkan)
else
UNBUILDABLE += $(VULKAN_SOURCES) $(VULKAN_TESTS)
endif
