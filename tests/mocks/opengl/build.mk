# A game, a driver and an overlay for tests/e2e/opengl_mock.c, in a folder for each word size.
# $(eval $(call opengl_mocks,BITS,OBJECT FOLDER,FLAGS))
define opengl_mocks
$(BUILD)/tests/mocks/opengl/$1/game: $2/game.o
	$$(call step,LINK)
	$Q$$(LINK) $3 -o $$@ $$< -ldl
$(BUILD)/tests/mocks/opengl/$1/driver.so $(BUILD)/tests/mocks/opengl/$1/second_driver.so: $2/driver.o
$(BUILD)/tests/mocks/opengl/$1/interposable_driver.so: $2/driver.o
$(BUILD)/tests/mocks/opengl/$1/overlay.so: $2/overlay.o
$(BUILD)/tests/mocks/opengl/$1/plugin.so: $2/plugin.o $(BUILD)/tests/mocks/opengl/$1/driver.so
$(call opengl_mock_libraries,$1):
	$$(call step,LINK)
	$Q$$(LINK) $3 -shared -Wl,-soname,$$(@F),-rpath,'$$$$ORIGIN' -o $$@ $$^ -ldl \
		$$(if $$(filter interposable%,$$(@F)),,-Xlinker -Bsymbolic)
TEST_NEEDS += $(BUILD)/tests/mocks/opengl/$1/game $(call opengl_mock_libraries,$1)
endef
opengl_mock_libraries = $(patsubst %,$(BUILD)/tests/mocks/opengl/$1/%.so,\
	driver second_driver interposable_driver overlay plugin)

$(BUILD)/obj/32/tests/mocks/opengl/%: LAYER_CFLAGS :=
$(eval $(call opengl_mocks,$(NATIVE_BITS),$(BUILD)/obj/tests/mocks/opengl))
ifeq ($(LAYER_32),yes)
$(eval $(call opengl_mocks,32,$(BUILD)/obj/32/tests/mocks/opengl,-m32))
endif
