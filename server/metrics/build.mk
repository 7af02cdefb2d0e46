# The package is only unpacked, since installing it would start a Prometheus on a public port.
build/prometheus:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download prometheus && dpkg -x prometheus_*.deb . && rm prometheus_*.deb
	mv $@.new $@

.PHONY: prometheus-test
prometheus-test: build/prometheus
	@$(MAKE) soak T=e2e/server_metrics
