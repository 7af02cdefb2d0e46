EXAMPLES := $(BUILD)/examples/game $(BUILD)/examples/pipelined_game
$(EXAMPLES): $(BUILD)/examples/%: \
		$(call objects,client/examples/%.c client/examples/world.c) $(BUILD)/lib/libhiccup.a
	$(call step,LINK)
	$Q$(LINK) -o $@ $^ -lm -pthread
ALL += $(EXAMPLES)
