PROFILE_SOURCES := $(wildcard client/profile/*.c)
$(eval $(call library,hiccup-profile,$(PROFILE_SOURCES),client/profile/hiccup-profile.map,\
	$(BUILD)/lib/libhiccup.so -pthread))

# A program's run path serves only the libraries that it names, and it need not name libhiccup.
$(BUILD)/lib/libhiccup-profile.so.$(VERSION): private LINK += -Wl,-rpath,'$$ORIGIN'
