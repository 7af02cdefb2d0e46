# Games on Mesa's OpenGL. tests/e2e/opengl_engines.c also runs the packaged ones.
CI_PACKAGES += libgl-dev libegl-dev libx11-dev libgl1-mesa-dri libglfw3-dev libsdl2-dev \
	godot3 glmark2-x11 glmark2-es2-x11 mangohud

# $(eval $(call opengl_game,NAME,MODULES))
define opengl_game
ifeq ($(call have,$2),yes)
$(BUILD)/obj/tests/support/opengl/$1.o $(BUILD)/obj/tests/support/opengl/$1.tidy: \
	PART_CPPFLAGS += $(call cflags_of,$2)
$(BUILD)/tests/support/opengl/$1: $(BUILD)/obj/tests/support/opengl/$1.o
	$$(call step,LINK)
	$Q$$(LINK) -o $$@ $$< $(call libs_of,$2)
TEST_NEEDS += $(BUILD)/tests/support/opengl/$1
else
UNBUILDABLE += tests/support/opengl/$1.c
endif
endef
$(eval $(call opengl_game,mesa_game,gl egl x11))
$(eval $(call opengl_game,glfw_game,glfw3))
$(eval $(call opengl_game,sdl_game,sdl2))

$(BUILD)/tests/support/opengl/stall_events.so: $(BUILD)/obj/tests/support/opengl/stall_events.o
	$(call step,LINK)
	$Q$(LINK) -shared -o $@ $< -ldl
TEST_NEEDS += $(BUILD)/tests/support/opengl/stall_events.so
