PACKAGES += libvulkan-dev mesa-vulkan-drivers glslang-tools vulkan-validationlayers

# The library takes only the headers from Vulkan: the engine hands it the functions.
VULKAN_SOURCES := $(wildcard client/vulkan/*.c)
VULKAN_TESTS := $(wildcard tests/unit/vulkan_*.c tests/e2e/vulkan_*.c tests/bench/vulkan*.c)
MOCK_GPU_SOURCES := $(wildcard tests/mocks/gpu/*.c)
VULKAN_SANITIZE := $(if $(SAN),$(call objects,tests/support/sanitize/vulkan.c))
HAVE_VULKAN := $(call have,'vulkan >= 1.3')
ifneq ($(HAVE_VULKAN),)
$(call objects,$(VULKAN_SOURCES) $(VULKAN_TESTS) $(MOCK_GPU_SOURCES)): \
	PART_CPPFLAGS += $(call cflags_of,vulkan)
$(eval $(call library,hiccup-vulkan,$(VULKAN_SOURCES),client/vulkan/hiccup-vulkan.map,\
	$(BUILD)/lib/libhiccup.so))
$(VULKAN_TESTS:%.c=$(BUILD)/%): $(call objects,$(MOCK_GPU_SOURCES)) $(VULKAN_SANITIZE) \
	$(BUILD)/lib/libhiccup-vulkan.a
$(VULKAN_TESTS:%.c=$(BUILD)/%): PART_LIBS += $(call libs_of,vulkan)
else
UNBUILDABLE += $(VULKAN_SOURCES) $(VULKAN_TESTS) $(MOCK_GPU_SOURCES)
endif

# Games that name only this library still find the core beside it.
$(BUILD)/lib/libhiccup-vulkan.so.$(VERSION): private LINK += -Wl,-rpath,'$$ORIGIN'

# The example, with the flight recorder. Each shader becomes a header with one array.
VULKAN_GAME_FOLDER := client/examples/vulkan_game
VULKAN_GAME_SOURCES := $(wildcard $(VULKAN_GAME_FOLDER)/*.c)
VULKAN_GAME_NEEDS := $(patsubst client/examples/%,$(BUILD)/gen/%.h,\
	$(wildcard $(addprefix $(VULKAN_GAME_FOLDER)/*.,vert frag comp)))
HAVE_GLSLANG := $(shell command -v glslangValidator)
VULKAN_GAME := $(and $(HAVE_VULKAN),$(HAVE_GLSLANG),$(BUILD)/examples/vulkan_game)
ifneq ($(VULKAN_GAME),)
$(BUILD)/gen/vulkan_game/%.h: $(VULKAN_GAME_FOLDER)/%
	$(call step,GLSL)
	$QglslangValidator --quiet -V --vn $(subst .,_,$*) -o $@ $<
$(call objects,$(VULKAN_GAME_SOURCES)): $(VULKAN_GAME_NEEDS)
$(BUILD)/obj/$(VULKAN_GAME_FOLDER)/%: PART_CPPFLAGS += -DHICCUP_PROFILE $(call cflags_of,vulkan)
$(VULKAN_GAME): $(call objects,$(VULKAN_GAME_SOURCES)) $(VULKAN_SANITIZE) \
		$(patsubst %,$(BUILD)/lib/lib%.a,hiccup-vulkan hiccup-profile hiccup-dt hiccup)
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ $(call libs_of,vulkan) -pthread
ALL += $(VULKAN_GAME)
else
UNBUILDABLE += $(VULKAN_GAME_SOURCES)
endif
