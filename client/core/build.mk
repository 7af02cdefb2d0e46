CORE_SOURCES := $(wildcard client/core/*.c)
$(eval $(call library,hiccup,$(CORE_SOURCES),client/core/hiccup.map,-pthread))

CMAKE_FILES := $(BUILD)/gen/hiccup-config.cmake $(BUILD)/gen/hiccup-config-version.cmake
$(CMAKE_FILES): $(BUILD)/gen/%: client/core/%.in $(BUILD)/gen/paths.sed
	$Qsed -f $(BUILD)/gen/paths.sed $< >$@
INSTALLS += $(call installs,$(CMAKE_FILES),$(LIBDIR)/cmake/hiccup)
