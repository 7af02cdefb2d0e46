# As games are shipped, in every build: a sanitizer would add frames and frame pointers to its stacks.
$(BUILD)/tests/support/programs/stalling_game: tests/support/programs/stalling_game.c \
		$(CORE_SOURCES) $(wildcard client/*.h client/core/*.h client/include/hiccup.h proto/*.h)
	$(call step,LINK)
	$Q$(CC) $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) -O2 -g -pthread -o $@ $(filter %.c,$^) -ldl
