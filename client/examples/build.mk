EXAMPLES := $(BUILD)/examples/game $(BUILD)/examples/pipelined_game
$(EXAMPLES): $(BUILD)/examples/%: \
		$(call objects,client/examples/%.c client/examples/world.c) $(BUILD)/lib/libhiccup.a
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -lm -pthread
ALL += $(EXAMPLES)

# `make dashboard` names their stutters, so they have lines and build ids whatever the flags.
PATCHED_GAMES := $(BUILD)/examples/patched_game-1.0 $(BUILD)/examples/patched_game-1.1
$(PATCHED_GAMES): $(BUILD)/examples/patched_game-1.%: client/examples/patched_game.c \
		$(call objects,client/examples/world.c) $(BUILD)/lib/libhiccup.a
	$(call step,LINK)
	$Q$(LINK) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -g -DPATCHED=$* -Wl,--build-id -o $@ $^ -lm -pthread
ALL += $(PATCHED_GAMES)
