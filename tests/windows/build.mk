# `make windows-deps windows-test`: Windows games under Wine. Neither `make test` nor CI runs them.
.PHONY: windows-deps windows-test windows-bench
$(eval $(call windows_sources,$(wildcard tests/windows/games/*.c)))
UNBUILDABLE += $(if $(FOR_X86_64),,tests/windows/dll.c)
WINDOWS_TESTS = $(call picked,$(filter-out %/wine_rig %/bench,$(call programs_in,tests/windows/*.c)))
$(WINDOWS_TESTS) $(BUILD)/tests/windows/bench: $(call objects,tests/windows/wine_rig.c)

windows-deps:
	@.ci/install-packages $(sort $(PACKAGES) $(WINDOWS_PACKAGES) wine wine64 clang lld llvm chromium \
		g++-mingw-w64-x86-64-win32)

# What can be built depends on the packages, so a second make looks for them after windows-deps.
windows-test: $(filter windows-deps,$(MAKECMDGOALS))
	@$(MAKE) all bundle $(WINDOWS_TESTS) WINDOWS=yes
	@JOBS=1 tests/support/run-suites $(WINDOWS_TESTS)
windows-bench: $(filter windows-deps,$(MAKECMDGOALS))
	@$(MAKE) bundle $(BUILD)/tests/windows/bench WINDOWS=yes
	@$(BUILD)/tests/windows/bench
