# The Vulkan layer: one library and one manifest for each word size. Each library has its own
# hidden copy of the client, so that a game which links the client keeps a session of its own.
LAYER_SOURCES := $(wildcard client/layer/*.c client/layer/vulkan/*.c)

ifeq ($(call have,'vulkan >= 1.3'),yes)
LAYER_CPPFLAGS := $(call cflags_of,vulkan)
LAYER_CFLAGS := -fvisibility=hidden -fno-plt
LAYER_BITS := $(if $(filter 4,$(shell echo __SIZEOF_POINTER__ | $(CC) $(CFLAGS) -E -P -)),32,64)
$(BUILD)/obj/client/layer/%: PART_CPPFLAGS += $(LAYER_CPPFLAGS)
$(call objects,$(LAYER_SOURCES)): PART_CFLAGS += $(LAYER_CFLAGS)

# A manifest names its library by a relative path, so that a prefix can be moved.
MANIFESTS := vulkan/implicit_layer.d
write_manifest = sed -e 's|@BITS@|$*|; s|@LIBRARY@|$1/hiccup/libVkLayer_hiccup_$*.so|' \
	-f $(BUILD)/gen/paths.sed $< >$@
$(BUILD)/share/$(MANIFESTS)/hiccup_%.json: client/layer/vulkan/manifest.json.in $(BUILD)/gen/paths.sed
	$(call step,GEN)
	$Q$(call write_manifest,../../../lib)
$(BUILD)/gen/hiccup_%.json: client/layer/vulkan/manifest.json.in $(BUILD)/gen/paths.sed
	$Q$(call write_manifest,$(shell realpath -ms --relative-to='$(DATADIR)/$(MANIFESTS)' '$(LIBDIR)'))

# $(eval $(call layer,BITS,OBJECTS,FLAGS)). It is never unloaded: the session outlasts an instance.
define layer
$(BUILD)/lib/hiccup/libVkLayer_hiccup_$1.so: $2 client/layer/vulkan/layer.map
	$$(call step,LINK)
	$Q$$(LINK) $3 -shared -Wl,--version-script=client/layer/vulkan/layer.map,-z,nodelete,-z,now -o $$@ \
		$$(filter %.o,$$^) -pthread
ALL += $(BUILD)/lib/hiccup/libVkLayer_hiccup_$1.so $(BUILD)/share/$(MANIFESTS)/hiccup_$1.json
INSTALLS += $(call installs,$(BUILD)/lib/hiccup/libVkLayer_hiccup_$1.so,$(LIBDIR)/hiccup) \
	$(call installs,$(BUILD)/gen/hiccup_$1.json,$(DATADIR)/$(MANIFESTS))
endef
$(eval $(call layer,$(LAYER_BITS),$(call objects,$(LAYER_SOURCES) $(CORE_SOURCES))))

# For 32-bit games too, where the compiler can; LAYER_32=no leaves that out. Debian keeps the
# kernel's headers for both sizes in the 64-bit folder.
M32 := -m32 -Wno-psabi -idirafter /usr/include/x86_64-linux-gnu
LAYER_32 ?= $(if $(SAN)$(filter 32,$(LAYER_BITS)),no,$(shell echo 'int main(void) { return errno; }' | \
	$(CC) $(M32) -include errno.h -x c -o /dev/null - 2>/dev/null && echo yes))
ifeq ($(LAYER_32),yes)
$(BUILD)/obj/32/%.o: %.c
	$(call step,CC)
	$Q$(CC) $(M32) $(LAYER_CPPFLAGS) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LAYER_CFLAGS) -MMD -MP -c -o $@ $<
$(eval $(call layer,32,$(patsubst %.c,$(BUILD)/obj/32/%.o,$(LAYER_SOURCES) $(CORE_SOURCES)),-m32))
endif
else
UNBUILDABLE += $(LAYER_SOURCES)
endif
