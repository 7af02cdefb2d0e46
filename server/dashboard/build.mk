PACKAGES += libjs-chart.js
CI_PACKAGES += eslint node-typescript node-chart.js
.PHONY: dashboard lint-dashboard

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
SERVER_FILES += $(CHART_JS):chart.min.js
$(CHART_JS):
	$(error $@ is missing: run `make deps` first, or set CHART_JS to Chart.js 3's chart.min.js)

dashboard: all
	@server/dashboard/demo $(BUILD)

# Debian's ESLint finds its modules under any Node with this path. tsc checks all files or none.
JS_FILES = $(filter $(SERVER_PAGES)/%.js,$(FILES))
lint: lint-dashboard
lint-dashboard:
	$Q$(if $(JS_FILES),NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(JS_FILES))
	$Q$(if $(JS_FILES),tsc --project server/dashboard)

# For the browser tests. Debian has no axe-core.
deps-ci: install-axe
.PHONY: install-axe
install-axe:
	@.ci/install-npm axe-core@4.14.1 build/npm
