CORE_SOURCES := $(wildcard client/core/*.c)
$(eval $(call library,hiccup,$(CORE_SOURCES),client/core/hiccup.map,-pthread))
