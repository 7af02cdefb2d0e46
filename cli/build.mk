PACKAGES += libncurses-dev
$(eval $(call archive,cli,ncursesw))
$(eval $(call program,hiccup,cli))
$(BUILD)/bin/hiccup: $(BUILD)/lib/libhiccup.a
$(eval $(call registry,commands,$(basename $(notdir $(wildcard cli/commands/*.c)))))
