# One test makes up the clock, to choose the frame in which the client checks its connection.
$(BUILD)/tests/e2e/client: PART_LIBS += -Wl,--wrap=clock_gettime
