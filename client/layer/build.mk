# The Vulkan layer and the OpenGL interposer, for each word size. Each library has its own hidden
# copy of the client, so that a game which links the client keeps a session of its own.
ACCOUNTING_SOURCES := $(wildcard client/layer/*.c)
VULKAN_LAYER_SOURCES := $(wildcard client/layer/vulkan/*.c)
OPENGL_SOURCES := $(wildcard client/layer/opengl/*.c)

LAYER_CPPFLAGS := $(call cflags_of,vulkan)
LAYER_CFLAGS := -fvisibility=hidden -fno-plt
$(BUILD)/obj/client/layer/%: PART_CPPFLAGS += $(LAYER_CPPFLAGS)
$(BUILD)/obj/client/layer/%: PART_CFLAGS += $(LAYER_CFLAGS)

TARGET_MACROS := $(shell $(CC) $(CFLAGS) -dM -E -x c /dev/null 2>/dev/null | \
	grep -owE '__(x86_64|i386|aarch64|LP64)__')
NATIVE_BITS := $(if $(filter __LP64__,$(TARGET_MACROS)),64,32)

# For 32-bit games too, where the compiler can; LAYER_32=no leaves that out. gcc-multilib would
# remove every cross compiler, so `make deps` installs its parts, once Debian's gcc can tell
# its version.
ifeq ($(filter no,$(LAYER_32))$(shell uname -m),x86_64)
.PHONY: deps-32
deps deps-ci deps-deb: deps-32
deps-32:
	@.ci/install-packages gcc libc6-dev-i386
	@.ci/install-packages lib32gcc-$$(PATH=/usr/bin gcc -dumpversion)-dev
endif
# Debian keeps the kernel's headers for both sizes in the 64-bit folder.
M32 := -m32 -Wno-psabi -idirafter /usr/include/x86_64-linux-gnu
LAYER_32 ?= $(if $(SAN)$(filter 32,$(NATIVE_BITS)),no,$(shell echo 'int main(void) { return errno; }' | \
	$(CC) $(M32) -include errno.h -x c -o /dev/null - 2>/dev/null && echo yes))
LAYER_32 := $(LAYER_32)
objects_32 = $(patsubst %.c,$(BUILD)/obj/32/%.o,$1)
$(BUILD)/obj/32/%.o: %.c
	$(call step,CC)
	$Q$(CC) $(M32) $(LAYER_CPPFLAGS) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LAYER_CFLAGS) -MMD -MP -c -o $@ $<

# ---- Vulkan

ifeq ($(call have,'vulkan >= 1.3'),yes)
LAYER_BITS := $(NATIVE_BITS)
LAYER_SOURCES := $(ACCOUNTING_SOURCES) $(VULKAN_LAYER_SOURCES) $(CORE_SOURCES)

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
$(eval $(call layer,$(LAYER_BITS),$(call objects,$(LAYER_SOURCES))))
ifeq ($(LAYER_32),yes)
$(eval $(call layer,32,$(call objects_32,$(LAYER_SOURCES)),-m32))
endif
else
UNBUILDABLE += $(VULKAN_LAYER_SOURCES)
endif

# ---- OpenGL

# One entry in LD_PRELOAD serves both word sizes, because ld.so expands $PLATFORM to the folder's name.
OPENGL_PLATFORM := $(subst i386,i686,$(patsubst __%__,%,$(filter-out __LP64__,$(TARGET_MACROS))))
INTERPOSER_SOURCES := $(ACCOUNTING_SOURCES) $(OPENGL_SOURCES) $(CORE_SOURCES)
interposer_in = $(BUILD)/lib/hiccup/$1/libhiccup-opengl.so

# A sanitizer calls dlsym() before it is ready to check anything, and LTO cannot see into assembly.
%/client/layer/opengl/dlsym.o: PART_CFLAGS += -fno-sanitize=all -fno-lto

# $(eval $(call interposer,PLATFORM,OBJECTS,FLAGS)). Ubuntu's LDFLAGS have -Bsymbolic-functions, which
# would hide from preload.c that another library has taken our functions.
define interposer
$(call interposer_in,$1): $2 client/layer/opengl/opengl.map
	$$(call step,LINK)
	$Q$$(filter-out %-Bsymbolic %-Bsymbolic-functions,$$(LINK)) $3 -shared -o $$@ $$(filter %.o,$$^) \
		-Wl,--version-script=client/layer/opengl/opengl.map,-z,initfirst,-z,now -ldl -pthread
OPENGL_FOLDERS += $1
endef

ifneq ($(OPENGL_PLATFORM),)
$(eval $(call interposer,$(OPENGL_PLATFORM),$(call objects,$(INTERPOSER_SOURCES))))
ifeq ($(LAYER_32),yes)
$(eval $(call interposer,i686,$(call objects_32,$(INTERPOSER_SOURCES)),-m32))
endif
else
UNBUILDABLE += $(OPENGL_SOURCES)
endif

# glibc's name for the platform on Intel's processors since 2013.
ifeq ($(OPENGL_PLATFORM),x86_64)
OPENGL_FOLDERS += haswell
$(call interposer_in,haswell): $(call interposer_in,x86_64)
	$Qmkdir -p $(@D) && ln -sf ../x86_64/$(@F) $@
endif

ALL += $(foreach folder,$(OPENGL_FOLDERS),$(call interposer_in,$(folder)))
INSTALLS += $(foreach folder,$(OPENGL_FOLDERS),\
	$(call installs,$(call interposer_in,$(folder)),$(LIBDIR)/hiccup/$(folder)))
