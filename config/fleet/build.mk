INSTALLS += $(call installs,$(wildcard config/fleet/*.sql config/fleet/*.xml),$(DATADIR)/hiccup/fleet) \
	$(call installs,$(wildcard config/fleet/queries/*.sql),$(DATADIR)/hiccup/fleet/queries)

# Neither `make test` nor CI needs these. They run servers of their own, on loopback.
.PHONY: fleet-deps fleet-test fleet-bench
CLICKHOUSE_SERVER ?= $(shell PATH="$$PATH:/usr/sbin" command -v clickhouse-server)
MILLIONS ?= 1 10
CHDB_DIR ?= $(abspath build/chdb)
CHDB_LIBRARY = $(wildcard $(CHDB_DIR)/node_modules/@chdb/*/libchdb.so)
FLEET_ENVIRONMENT = CLICKHOUSE_SERVER='$(or $(CLICKHOUSE_SERVER),$(error \
	clickhouse-server is missing: run `make fleet-deps`))' CHDB_LIBRARY='$(CHDB_LIBRARY)'

# The packages would start servers of their own unless their services are masked.
fleet-deps:
	[ -d /usr/lib/postgresql ] || [ ! -d /run/systemd/system ] || \
		$(if $(filter 0,$(shell id -u)),,sudo) systemctl mask postgresql.service postgresql@.service
	[ -n '$(CLICKHOUSE_SERVER)' ] || [ ! -d /run/systemd/system ] || \
		$(if $(filter 0,$(shell id -u)),,sudo) systemctl mask clickhouse-server.service
	.ci/install-packages clickhouse-server postgresql $(if $(shell command -v npm),,npm)
	npm install --prefix $(CHDB_DIR) --no-save --ignore-scripts chdb@3.4.0

FLEET_TESTS := $(BUILD)/tests/fleet/shards $(BUILD)/tests/fleet/current \
	$(BUILD)/tests/fleet/postgres
$(FLEET_TESTS) $(BUILD)/tests/fleet/bench: $(call objects,tests/fleet/servers.c tests/fleet/checks.c)
fleet-test: all $(FLEET_TESTS)
	@$(FLEET_ENVIRONMENT) JOBS=1 tests/support/run-suites $(FLEET_TESTS)
fleet-bench: all $(BUILD)/tests/fleet/bench
	@$(FLEET_ENVIRONMENT) $(BUILD)/tests/fleet/bench $(MILLIONS)
