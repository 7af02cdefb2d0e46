INSTALLS += $(call installs,$(wildcard config/fleet/*.sql config/fleet/*.xml),$(DATADIR)/hiccup/fleet) \
	$(call installs,$(wildcard config/fleet/queries/*.sql),$(DATADIR)/hiccup/fleet/queries)

# `hiccup-server setup` has these built in.
FLEET_SETUP := schema.sql scene_parts.sql server.sql upgrade_to_2.sql
$(BUILD)/gen/fleet_files.h: server/http/embed $(addprefix config/fleet/,$(FLEET_SETUP))
	$(call step,GEN)
	$Q$< $(foreach file,$(FLEET_SETUP),config/fleet/$(file):$(file)) >$@
$(call objects,server/store/clickhouse/setup.c): $(BUILD)/gen/fleet_files.h

# Neither `make test` nor CI needs these. They run servers of their own, on loopback.
.PHONY: fleet-deps fleet-test fleet-bench
CLICKHOUSE_SERVER ?= $(shell PATH="$$PATH:/usr/sbin" command -v clickhouse-server)
MILLIONS ?= 10
CHDB_DIR ?= $(abspath build/chdb)
CHDB_LIBRARY = $(wildcard $(CHDB_DIR)/node_modules/@chdb/*/libchdb.so)
FLEET_ENVIRONMENT = CLICKHOUSE_SERVER='$(or $(CLICKHOUSE_SERVER),$(error \
	clickhouse-server is missing: run `make fleet-deps`))' CHDB_LIBRARY='$(CHDB_LIBRARY)'

# The packages would start servers of their own unless their services are masked.
fleet-deps: install-axe
	[ -d /usr/lib/postgresql ] || [ ! -d /run/systemd/system ] || \
		$(if $(filter 0,$(shell id -u)),,sudo) systemctl mask postgresql.service postgresql@.service
	[ -n '$(CLICKHOUSE_SERVER)' ] || [ ! -d /run/systemd/system ] || \
		$(if $(filter 0,$(shell id -u)),,sudo) systemctl mask clickhouse-server.service
	.ci/install-packages clickhouse-server postgresql $(if $(shell command -v npm),,npm)
	npm install --prefix $(CHDB_DIR) --no-save --ignore-scripts chdb@3.4.0

FLEET_TESTS := $(BUILD)/tests/fleet/shards $(BUILD)/tests/fleet/current \
	$(BUILD)/tests/fleet/postgres $(BUILD)/tests/fleet/store $(BUILD)/tests/fleet/isolation
$(FLEET_TESTS): $(call objects,tests/fleet/checks.c)
$(BUILD)/tests/fleet/store $(BUILD)/tests/fleet/isolation: \
	$(call objects,tests/fleet/answers.c tests/fleet/stores.c)
# The server's own tests run again on each ClickHouse. T=PATTERN picks programs, as in `make test`.
FLEET_OWN = $(call picked,$(FLEET_TESTS))
FLEET_AGAIN = $(call picked,$(call programs_in,tests/e2e/server*.c tests/e2e/dashboard*.c \
	tests/compat/server_format.c))
STORES ?= shards chdb
fleet-test: all $(FLEET_OWN) $(FLEET_AGAIN)
	@export $(FLEET_ENVIRONMENT) JOBS=1 CK_EXCLUDE_TAGS=soak; status=0; \
	$(if $(FLEET_OWN),tests/support/run-suites $(FLEET_OWN) || status=1;) \
	$(foreach store,$(if $(FLEET_AGAIN),$(STORES)),echo 'The server on $(store):'; \
		HICCUP_TEST_STORE=$(store) tests/support/run-suites $(FLEET_AGAIN) || status=1;) \
	exit $$status

# The baseline is the tool of release 0.1.0, built from git history with its own flags.
OLD_TOOL := build/0.1.0-tool/build/bin/hiccup
$(OLD_TOOL):
	$(call step,MAKE)
	$Qgit archive $(OLD_COMMIT) | tar -x -C build/0.1.0-tool
	$Qenv -i PATH="$$PATH" make -s -C build/0.1.0-tool CC='$(CC)' build/bin/hiccup
$(BUILD)/tests/fleet/bench: $(call objects,tests/fleet/bench_ingest.c)
fleet-bench: all $(BUILD)/tests/fleet/bench $(OLD_TOOL)
	@$(FLEET_ENVIRONMENT) $(BUILD)/tests/fleet/bench $(abspath $(OLD_TOOL)) $(MILLIONS)
