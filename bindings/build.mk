# The C# and Rust bindings, and their packages. docs/bindings.md describes them.
.PHONY: nuget unity-package crate bindings-deps install-dotnet lint-csharp lint-rust

# For players, name the bundle's copy, which can be built for an older glibc.
LINUX_LIBRARY ?= $(BUILD)/lib/libhiccup.so
WINDOWS_LIBRARY ?= $(filter %/hiccup.dll,$(ALL))
PACKAGE_DIR ?= $(BUILD)/packages

# Debian has no .NET, so `make deps-ci` installs it into build/dotnet.
DOTNET_PROGRAM = $(firstword $(wildcard build/dotnet/lib/dotnet/dotnet) $(shell command -v dotnet) dotnet)
DOTNET = DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 \
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $(DOTNET_PROGRAM)
CSHARP_PROJECT := bindings/csharp/Hiccup.Telemetry.csproj
CARGO_FLAGS = --quiet --offline --manifest-path bindings/rust/Cargo.toml --target-dir $(BUILD)/cargo

nuget: $(LINUX_LIBRARY) $(WINDOWS_LIBRARY)
	$Q$(DOTNET) pack $(CSHARP_PROJECT) --disable-build-servers -v quiet -o $(PACKAGE_DIR) \
		--artifacts-path $(abspath $(BUILD))/csharp -p:Version=$(VERSION) \
		-p:LinuxLibrary=$(abspath $(LINUX_LIBRARY)) -p:WindowsLibrary=$(abspath $(WINDOWS_LIBRARY)) \
		-p:LinuxRuntime=linux-$(if $(filter aarch64,$(shell uname -m)),arm64,x64)
	@echo $(PACKAGE_DIR)/Hiccup.Telemetry.$(VERSION).nupkg

unity-package: $(LINUX_LIBRARY) $(WINDOWS_LIBRARY)
	@mkdir -p $(PACKAGE_DIR)
	$Qbindings/csharp/Unity/pack $(PACKAGE_DIR)/org.hiccup.telemetry-$(VERSION).tgz $(VERSION) $^
	@echo $(PACKAGE_DIR)/org.hiccup.telemetry-$(VERSION).tgz

crate:
	$Qcargo package $(CARGO_FLAGS) --allow-dirty --no-verify
	@mkdir -p $(PACKAGE_DIR) && cp $(BUILD)/cargo/package/hiccup-$(VERSION).crate $(PACKAGE_DIR)
	@echo $(PACKAGE_DIR)/hiccup-$(VERSION).crate

# A Rust from rustup serves as well as Debian's.
CI_PACKAGES += $(if $(shell command -v cargo-clippy),,cargo rust-clippy rustfmt)
deps-ci: install-dotnet
install-dotnet:
	@.ci/install-conda dotnet-sdk=10 build/dotnet
bindings-deps: install-dotnet
	@.ci/install-packages mono-devel unzip $(if $(shell command -v cargo),,cargo)

# The analyzers run in the compiler. With the stand-ins, they see the Unity component too.
lint: $(if $(filter bindings/csharp/%,$(FILES)),lint-csharp) $(if $(filter bindings/rust/%,$(FILES)),lint-rust)
lint-csharp:
ifeq ($(shell command -v $(DOTNET_PROGRAM)),)
	@echo "dotnet is missing, so C# is not checked: make install-dotnet"
else
	$Q$(DOTNET) format whitespace bindings/csharp --folder --verify-no-changes
	$Q$(DOTNET) build $(CSHARP_PROJECT) --disable-build-servers -v quiet -warnaserror -clp:NoSummary \
		--artifacts-path $(abspath $(BUILD))/csharp-lint -p:WithUnityStandIns=true
endif
lint-rust:
	$Qcargo fmt --check --manifest-path bindings/rust/Cargo.toml
	$Qcargo clippy $(CARGO_FLAGS) -- -D warnings
