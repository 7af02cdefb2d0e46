# This test makes up the clocks, to put the machine to sleep.
$(BUILD)/tests/unit/hang: PART_LIBS += -Wl,--wrap=clock_gettime
