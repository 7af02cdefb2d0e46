# Steam starts `hiccup run` with old copies of libcurl and others on LD_LIBRARY_PATH. Only DT_RPATH
# is searched before that. Empty leaves it out, and a bundle names its own folder here.
LAUNCHER_RPATH ?= $(shell $(PKG_CONFIG) --variable=libdir libcurl 2>/dev/null)
RPATH_FLAGS = -Wl,--disable-new-dtags,-rpath,'$(LAUNCHER_RPATH)'
$(BUILD)/bin/hiccup: private MODULE_LIBS += $(if $(LAUNCHER_RPATH),$(RPATH_FLAGS))

# Where the launcher finds the OpenGL interposer, from its own prefix.
GENERATED += $(BUILD)/gen/libdir.h
$(BUILD)/gen/libdir.h: FORCE
	@mkdir -p $(@D) && echo '#define RELATIVE_LIBDIR "'"$$(realpath -ms \
		--relative-to='$(BINDIR)/..' '$(LIBDIR)')"'"' >$@.new && { $(keep_if_same); }
