DEB_PACKAGES := build-essential debhelper systemd lintian
CI_PACKAGES += $(DEB_PACKAGES)
.PHONY: deb deps-deb

deps-deb:
	@.ci/install-packages $(sort $(PACKAGES) $(DEB_PACKAGES))

# From a fresh copy of the source, since Debian's tools write into the tree and beside it.
DEB_DIR ?= build/deb
deb: $(filter deps-deb,$(MAKECMDGOALS))
	@[ "$$(dpkg-parsechangelog -S Version)" = $(VERSION) ] || \
		{ echo 'debian/changelog needs an entry for $(VERSION)' >&2; exit 1; }
	$Qrm -rf $(DEB_DIR)/source $(DEB_DIR)/*hiccup*_* && mkdir -p $(DEB_DIR)/source
	$Qcp -a $(filter-out build,$(wildcard *)) $(DEB_DIR)/source
	$Qcd $(DEB_DIR)/source && env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u SAN \
		DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" dpkg-buildpackage --build=binary --no-sign
	@ls $(DEB_DIR)/*.deb
