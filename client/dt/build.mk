DT_SOURCES := $(sort $(wildcard client/dt/*.c))
$(eval $(call library,hiccup-dt,$(DT_SOURCES),client/dt/hiccup-dt.map,-pthread))

# The drop-in form: the same sources as one file, beside a copy of the header.
DT_DROP_IN := $(addprefix $(BUILD)/share/hiccup/dt/hiccup_dt.,c h)
$(BUILD)/share/hiccup/dt/hiccup_dt.c: client/dt/drop-in.awk $(DT_SOURCES) LICENSE \
		$(wildcard client/dt/*.h proto/*.h) client/include/hiccup_dt.h
	$(call step,GEN)
	$Qawk -v version=$(VERSION) -f $< $(DT_SOURCES) >$@
$(BUILD)/share/hiccup/dt/hiccup_dt.h: client/include/hiccup_dt.h
	$(call step,COPY)
	$Qcp $< $@
ALL += $(DT_DROP_IN)
INSTALLS += $(call installs,$(DT_DROP_IN),$(DATADIR)/hiccup/dt)

$(addprefix $(BUILD)/tests/,unit/dt unit/dt_rounds unit/dt_threads e2e/dt): $(BUILD)/lib/libhiccup-dt.a
$(BUILD)/tests/bench/dt: $(BUILD)/lib/libhiccup-dt.so
$(BUILD)/tests/bench/dt: private PART_LIBS += -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD))/lib -lhiccup-dt
