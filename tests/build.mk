PACKAGES += check libmicrohttpd-dev libjansson-dev python3-jsonschema locales openssl
CI_PACKAGES += cmake mypy $(if $(filter x86_64,$(shell uname -m)),\
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
.PHONY: demo test-programs test soak bench coverage lint-python

TEST_MODULES := check libmicrohttpd jansson
TEST_CPPFLAGS := $(MODULE_CPPFLAGS) $(call cflags_of,$(TEST_MODULES)) \
	-DSOURCE_DIR='"$(CURDIR)"' -DBUILD_DIR='"$(abspath $(BUILD))"'
TEST_LIBS := $(call libs_of,$(TEST_MODULES)) $(MODULE_LIBS)
$(BUILD)/obj/tests/%: PART_CPPFLAGS += $(TEST_CPPFLAGS)

SUPPORT_ARCHIVE := $(BUILD)/obj/support.a
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
$(SUPPORT_OBJECTS): | $(call needs,$(TEST_MODULES))
$(SUPPORT_ARCHIVE): $(SUPPORT_OBJECTS)
	$(call step,AR)
	$Qrm -f $@ && $(AR) qcs $@ $^

# Each C file below is one program. A part adds archives or objects to its own programs as
# prerequisites, and system libraries through PART_LIBS.
programs_in = $(patsubst %.c,$(BUILD)/%,$(filter-out $(UNBUILDABLE),$(sort $(wildcard $1))))
TEST_BASE := $(SUPPORT_ARCHIVE) $(ARCHIVES) $(BUILD)/lib/libhiccup.a
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_BASE)
	$(call step,LINK)
	$Q$(LINK) -o $@ $(filter %.o,$^) $(filter-out $(TEST_BASE),$(filter %.a,$^)) $(TEST_BASE) \
		$(PART_LIBS) $(TEST_LIBS)

ifeq ($(SAN),tsan)
$(BUILD)/bin/hiccupd: $(call objects,tests/support/sanitize/libuv.c)
endif

# T=PATTERN picks programs by name, as in `make test T=e2e/replay` or `make bench T='client daemon'`.
picked = $(foreach program,$1,$(if $(if $(T),$(strip $(foreach part,$(T),$(findstring $(part),$(program)))),all),$(program)))
ALL_TESTS = $(foreach kind,unit compat e2e,$(call programs_in,tests/$(kind)/*.c))
# These check what one thread computes, at length. Under TSan they run only if T names them.
ONE_THREAD_TESTS := $(addprefix %/unit/,capture comparison server_alert_rates) $(addprefix %/e2e/,\
	compare page page_details page_figures pe_symbols pe_unwind replay server_figures symbols)
TESTS = $(call picked,$(filter-out $(if $(filter tsan,$(SAN)$(T)),$(ONE_THREAD_TESTS)),$(ALL_TESTS)))
# These need a free core: see tests/support/run-suites.
CORE_TESTS := $(addprefix %/e2e/,causes culprits engines layer_threads opengl_engines stack_access \
	stack_faults stacks)
RUN_TESTS = tests/support/run-suites $(filter-out $(CORE_TESTS),$(TESTS)) -- $(filter $(CORE_TESTS),$(TESTS))
# In the order of the table; any other comes last.
BENCH_ORDER := $(patsubst %,$(BUILD)/tests/bench/%,client profile layer vulkan daemon sender many_games store)
ALL_BENCHES = $(call programs_in,tests/bench/*.c)
BENCHES = $(call picked,$(filter $(ALL_BENCHES),$(BENCH_ORDER)) $(filter-out $(BENCH_ORDER),$(ALL_BENCHES)))
HELPERS = $(call programs_in,tests/support/programs/*.c) $(TEST_NEEDS)

demo: all $(BUILD)/tests/support/programs/receiver
	@tests/support/demo $(BUILD)

# A process that a test kills leaves no counts, so the figures err on the low side.
coverage:
	@command -v gcovr >/dev/null || { echo "make coverage needs the package gcovr"; exit 1; }
	@[ ! -d build/coverage ] || find build/coverage -name '*.gcda' -delete
	@$(MAKE) test SAN=coverage
	@gcovr --root . --filter '(proto|client|common|daemon|cli|server)/' --exclude client/examples \
		--html-details build/coverage/index.html --txt - build/coverage/obj

# Debian 12 has no ruff, so .ci/run installs it into build/ruff.
PYTHON_FILES = $(filter %.py,$(FILES))
RUFF = $(firstword $(wildcard build/ruff/bin/ruff) $(shell command -v ruff))
RUFF_FLAGS = --quiet --no-cache --config tests/support/ruff.toml $(PYTHON_FILES)
RUN_RUFF = $(if $(RUFF),$(RUFF) check $(RUFF_FLAGS) && $(RUFF) format --diff $(RUFF_FLAGS),\
	echo "ruff is missing, so its checks are skipped: .ci/install-conda ruff build/ruff")
lint: lint-python
lint-python:
	$Q$(if $(PYTHON_FILES),$(RUN_RUFF))
	$Q$(if $(PYTHON_FILES),mypy --strict --no-error-summary --cache-dir build/mypy $(PYTHON_FILES))

.SECONDEXPANSION:
test-programs: all $$(TESTS) $$(HELPERS)
test: test-programs
	@CK_EXCLUDE_TAGS=soak $(RUN_TESTS)
soak: test-programs
	@CK_INCLUDE_TAGS=soak $(RUN_TESTS)
bench: all $$(BENCHES) $$(HELPERS) $$(BENCH_NEEDS)
	@printf '\n| %-52s | %-21s | %-25s | Beside it |\n|---|---|---|---|\n' Measure hiccup Target
	@set -e; for bench in $(BENCHES); do $$bench; done
