# The programs here are built with several back ends, each into $(BUILD)/tests/support/profile/BACK_END/.
CI_PACKAGES += liblttng-ust-dev lttng-tools
PROFILE_OUT := $(BUILD)/tests/support/profile
PROFILE_TESTS := $(wildcard tests/unit/profile*.c tests/e2e/profile*.c)
$(PROFILE_TESTS:%.c=$(BUILD)/%): $(BUILD)/lib/libhiccup-profile.a

# A folder with include/tracy/tracy/TracyC.h and lib/libTracyClient.so, as .ci/run installs.
TRACY_PREFIX ?= build/tracy
HAVE_TRACY := $(wildcard $(TRACY_PREFIX)/lib/libTracyClient.so)
HAVE_LTTNG := $(call have,lttng-ust)

PROFILE_FLAGS_tracy := -DHICCUP_PROFILE_TRACY -DTRACY_ENABLE -isystem $(TRACY_PREFIX)/include/tracy
PROFILE_LIBS_tracy := -L$(TRACY_PREFIX)/lib -Wl,-rpath,$(abspath $(TRACY_PREFIX))/lib -lTracyClient
PROFILE_FLAGS_recorder := -DHICCUP_PROFILE
PROFILE_LIBS_recorder := -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD))/lib -lhiccup-profile -lhiccup
PROFILE_FLAGS_lttng := -DWITH_LTTNG $(call cflags_of,lttng-ust)
PROFILE_LIBS_lttng := $(call libs_of,lttng-ust)

PROFILE_NEEDS := $(wildcard client/include/*.h* tests/support/profile/*.h) $(BUILD)/lib/libhiccup-profile.so
PROFILE_CC = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -pthread
PROFILE_CXX = $(CXX) $(ALL_CPPFLAGS) $(subst -std=c11,-std=c++17,$(ALL_CFLAGS)) $(LDFLAGS) -pthread

$(PROFILE_OUT)/%/zone_cost: tests/support/profile/zone_cost.c $(PROFILE_NEEDS)
	$(call step,CC)
	$Q$(PROFILE_CC) $(PROFILE_FLAGS_$*) -o $@ $< $(filter %.o,$^) $(PROFILE_LIBS_$*)
$(PROFILE_OUT)/tracy/zone_cost: $(PROFILE_OUT)/tracy/zone.o
$(PROFILE_OUT)/tracy/zone.o: tests/support/profile/tracy_zone.cpp
	$(call step,CXX)
	$Q$(PROFILE_CXX) $(PROFILE_FLAGS_tracy) -fno-exceptions -fPIE -c -o $@ $<
BENCH_NEEDS += $(patsubst %,$(PROFILE_OUT)/%/zone_cost,\
	off recorder $(if $(HAVE_TRACY),tracy) $(if $(HAVE_LTTNG),lttng))

$(PROFILE_OUT)/%/new_delete: tests/support/profile/new_delete.cpp $(PROFILE_NEEDS)
	$(call step,CXX)
	$Q$(PROFILE_CXX) $(PROFILE_FLAGS_$*) -o $@ $< $(PROFILE_LIBS_$*)
$(PROFILE_OUT)/recorder/plugin.so: tests/support/profile/plugin.c $(PROFILE_NEEDS)
	$(call step,CC)
	$Q$(PROFILE_CC) $(PROFILE_FLAGS_recorder) -shared -o $@ $<
$(BUILD)/tests/e2e/profile: PART_LIBS += -Wl,--export-dynamic-symbol='hiccup_profile_*'
# A sanitizer brings its own operator new.
TEST_NEEDS += $(PROFILE_OUT)/recorder/plugin.so $(if $(SAN),,$(PROFILE_OUT)/recorder/new_delete)

ifneq ($(HAVE_VULKAN),)
$(BUILD)/tests/e2e/profile_game: $(BUILD)/lib/libhiccup-vulkan.a $(VULKAN_SANITIZE)
$(BUILD)/tests/e2e/profile_game: PART_LIBS += $(call libs_of,vulkan)
else
UNBUILDABLE += tests/e2e/profile_game.c tests/support/profile/every_macro.c
endif

ifeq ($(and $(HAVE_TRACY),$(HAVE_VULKAN)),)
UNBUILDABLE += tests/mocks/fake_tracy.c
else
$(BUILD)/obj/tests/mocks/fake_tracy.%: PART_CPPFLAGS += $(PROFILE_FLAGS_tracy)
FAKE_TRACY_NEEDS := $(call objects,tests/mocks/fake_tracy.c) $(PROFILE_NEEDS)
FAKE_TRACY_LINK = $(PROFILE_FLAGS_tracy) -DTRACY_FIBERS -o $@ $< -x none $(filter %.o,$^)
$(PROFILE_OUT)/fake_tracy/every_macro_c: tests/support/profile/every_macro.c $(FAKE_TRACY_NEEDS)
	$(call step,CC)
	$Q$(PROFILE_CC) $(FAKE_TRACY_LINK)
$(PROFILE_OUT)/fake_tracy/every_macro_cpp: tests/support/profile/every_macro.c $(FAKE_TRACY_NEEDS)
	$(call step,CXX)
	$Q$(PROFILE_CXX) -x c++ $(FAKE_TRACY_LINK)
$(PROFILE_OUT)/fake_tracy/new_delete: tests/support/profile/new_delete.cpp $(FAKE_TRACY_NEEDS)
	$(call step,CXX)
	$Q$(PROFILE_CXX) $(FAKE_TRACY_LINK)
$(PROFILE_OUT)/tracy/vulkan_game: $(VULKAN_GAME_SOURCES) $(VULKAN_GAME_NEEDS) $(PROFILE_NEEDS) \
		$(patsubst %,$(BUILD)/lib/lib%.a,hiccup-vulkan hiccup-dt hiccup)
	$(call step,CC)
	$Q$(PROFILE_CC) $(PROFILE_FLAGS_tracy) -o $@ $(filter %.c %.a,$^) $(PROFILE_LIBS_tracy) \
		$(call libs_of,vulkan)
TEST_NEEDS += $(addprefix $(PROFILE_OUT)/,fake_tracy/every_macro_c fake_tracy/every_macro_cpp \
	$(if $(SAN),,fake_tracy/new_delete tracy/new_delete $(if $(VULKAN_GAME),tracy/vulkan_game)))
endif
