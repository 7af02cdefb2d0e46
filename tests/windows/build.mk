# `make windows-deps windows-test`: Windows games under Wine. Neither `make test` nor CI runs them.
.PHONY: windows-deps windows-test
$(eval $(call windows_sources,$(wildcard tests/windows/games/*.c)))
WINDOWS_TESTS = $(call picked,$(filter-out %/wine_rig,$(call programs_in,tests/windows/*.c)))
$(WINDOWS_TESTS): $(call objects,tests/windows/wine_rig.c)

windows-deps:
	@.ci/install-packages $(sort $(PACKAGES) $(WINDOWS_PACKAGES) wine wine64 clang lld llvm chromium \
		g++-mingw-w64-x86-64-win32)

# What can be built depends on the packages, so a second make looks for them after windows-deps.
windows-test: $(filter windows-deps,$(MAKECMDGOALS))
	@$(MAKE) all bundle $(WINDOWS_TESTS) WINDOWS=yes
	@JOBS=1 tests/support/run-suites $(WINDOWS_TESTS)
