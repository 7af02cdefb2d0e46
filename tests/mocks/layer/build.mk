# Games for the layer's tests: one on a mock driver, in each word size, and one on the real thing.
CI_PACKAGES += xvfb xauth vulkan-tools bubblewrap libxcb1-dev
MOCK_SOURCES := $(wildcard tests/mocks/layer/mock_*.c)

ifdef LAYER_BITS
$(BUILD)/obj/tests/mocks/layer/% $(BUILD)/obj/tests/support/vulkan/%: PART_CPPFLAGS += $(call cflags_of,vulkan xcb)
$(BUILD)/tests/mocks/layer/mock_game_$(LAYER_BITS): $(call objects,$(MOCK_SOURCES))
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -ldl -pthread
TEST_NEEDS += $(BUILD)/tests/mocks/layer/mock_game_$(LAYER_BITS)
else
UNBUILDABLE += $(MOCK_SOURCES)
endif

ifeq ($(LAYER_32),yes)
$(BUILD)/tests/mocks/layer/mock_game_32: $(MOCK_SOURCES:%.c=$(BUILD)/obj/32/%.o)
	$(call step,LINK)
	$Q$(LINK) -m32 -o $@ $^ -ldl -pthread
TEST_NEEDS += $(BUILD)/tests/mocks/layer/mock_game_32
endif

ifeq ($(call have,'vulkan >= 1.3' xcb),yes)
$(BUILD)/tests/support/vulkan/real_game: PART_LIBS += -rdynamic $(call libs_of,vulkan xcb)
TEST_NEEDS += $(BUILD)/tests/support/vulkan/real_game
else
UNBUILDABLE += tests/support/vulkan/real_game.c
endif
