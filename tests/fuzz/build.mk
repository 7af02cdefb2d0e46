# Each C file here is a libFuzzer target, linked against all of the daemon. Its corpus grows in
# build/fuzz/corpus/NAME from seeds/NAME, and an input that fails is saved in build/fuzz/findings.
CI_PACKAGES += libclang-rt-dev
.PHONY: fuzz

FUZZ_SECONDS ?= 10
FUZZ_CC ?= clang
SANITIZE_fuzz := $(SANITIZE_asan) -fsanitize=fuzzer-no-link,float-cast-overflow

ifneq ($(SAN),fuzz)
fuzz:
	@$(MAKE) SAN=fuzz CC=$(FUZZ_CC) fuzz
else
FUZZERS = $(call picked,$(call programs_in,tests/fuzz/*.c))

# These come last, after any archive that a part adds for its own fuzzers.
FUZZ_BASE = $(ARCHIVES) $(BUILD)/lib/libhiccup.a
$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_BASE)
	$(call step,LINK)
	$Q$(LINK) -fsanitize=fuzzer -o $@ $(filter-out $(FUZZ_BASE),$^) $(FUZZ_BASE) $(PART_LIBS) $(MODULE_LIBS)

# Debug files of the sampled game, each as COMPILER-DWARF_VERSION.EXTENSION.
SYMBOL_SEEDS := $(addprefix $(BUILD)/seeds/symbols/,gcc-4.c gcc-5.c g++-5.cpp clang-5.c clang++-4.cpp)
$(BUILD)/tests/fuzz/symbols: | $(SYMBOL_SEEDS)
$(SYMBOL_SEEDS): $(BUILD)/seeds/symbols/%: $(wildcard tests/support/sampled/*)
	$(call step,SEED)
	$Q$(subst -, -gdwarf-,$(basename $*)) -O2 -D_GNU_SOURCE -I. -o $@ tests/support/sampled/game$(suffix $*)
	$Q$(OBJCOPY) --only-keep-debug $@

fuzz: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		name=$${fuzzer##*/}; seeds=$$(ls -d tests/fuzz/seeds/$$name $(BUILD)/seeds/$$name 2>/dev/null || :); \
		mkdir -p $(BUILD)/corpus/$$name $(BUILD)/findings; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$(BUILD)/findings/$$name- \
			$(BUILD)/corpus/$$name $$seeds >$$fuzzer.log 2>&1 || { tail -n 60 $$fuzzer.log; exit 1; }; \
		printf '  ok     %s: %s\n' $$name "$$(grep '^Done' $$fuzzer.log)"; done
endif
