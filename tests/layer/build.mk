# Games for the layer's tests: one on a mock driver, in each word size, and one on the real thing.
CI_PACKAGES += xvfb xauth vulkan-tools bubblewrap libxcb1-dev
MOCK_SOURCES := $(wildcard tests/layer/mock_*.c)

ifdef LAYER_BITS
$(BUILD)/obj/tests/layer/%: PART_CPPFLAGS += $(call cflags_of,vulkan xcb)
$(BUILD)/tests/layer/mock_game_$(LAYER_BITS): $(call objects,$(MOCK_SOURCES))
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -ldl -pthread
TEST_NEEDS += $(BUILD)/tests/layer/mock_game_$(LAYER_BITS)
else
UNBUILDABLE += $(MOCK_SOURCES)
endif

ifeq ($(LAYER_32),yes)
$(BUILD)/tests/layer/mock_game_32: $(MOCK_SOURCES:%.c=$(BUILD)/obj/32/%.o)
	$(call step,LINK)
	$Q$(LINK) -m32 -o $@ $^ -ldl -pthread
TEST_NEEDS += $(BUILD)/tests/layer/mock_game_32
endif

ifeq ($(call have,'vulkan >= 1.3' xcb),yes)
$(BUILD)/tests/layer/real_game: PART_LIBS += -rdynamic $(call libs_of,vulkan xcb)
TEST_NEEDS += $(BUILD)/tests/layer/real_game
else
UNBUILDABLE += tests/layer/real_game.c
endif
