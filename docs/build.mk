PACKAGES += lowdown
CI_PACKAGES += man-db
MANDIR ?= $(DATADIR)/man

# The pages take their text from the programs' --help, the docs and the header: see docs/man/expand.
MAN_PAGES := $(patsubst docs/man/%.md,$(BUILD)/gen/man/%,$(wildcard docs/man/*.md))
ifeq ($(filter %/hiccup-server,$(ALL)),)
MAN_PAGES := $(filter-out %/hiccup-server.8,$(MAN_PAGES))
endif
$(BUILD)/gen/man/hiccup-server.8: $(BUILD)/bin/hiccup-server docs/server.md docs/server-reference.md
$(BUILD)/gen/man/hiccup.1: $(BUILD)/bin/hiccup
$(BUILD)/gen/man/hiccup.3: client/include/hiccup.h
$(BUILD)/gen/man/hiccupd.conf.5: docs/configuring.md
$(BUILD)/gen/man/hiccupd.8: $(BUILD)/bin/hiccupd docs/service.md
# The last sed removes the empty volume name, so that man shows its own. It also turns off
# justification and hyphenation, which would break options across lines.
$(MAN_PAGES): $(BUILD)/gen/man/%: docs/man/%.md docs/man/expand $(BUILD)/gen/paths.sed
	$(call step,MAN)
	$Qdocs/man/expand $(BUILD)/bin $< >$@.md && sed -i -f $(BUILD)/gen/paths.sed $@.md
	$Qlowdown -s -Tman --out-no-smarty --parse-no-intraemph --parse-no-autolink -o $@ \
		-M title=$$(echo $(basename $*) | tr a-z A-Z) -M section=$(subst .,,$(suffix $*)) \
		-M source='hiccup $(VERSION)' $@.md
	$Qsed -i -e '/^\.TH/s/ ""$$//' -e '/^\.TH/a .ad l\n.nr HY 0\n.nh' $@

# So that `man hiccup_init` finds hiccup(3).
MAN_LINKS := $(patsubst %,$(BUILD)/gen/man/%.3,$(shell sed -n \
	's/^[a-z0-9_]* \(hiccup_[a-z_]*\)[^a-z_].*;$$/\1/p' client/include/hiccup.h))
$(MAN_LINKS):
	$Qmkdir -p $(@D) && echo '.so man3/hiccup.3' >$@

ifneq ($(shell command -v lowdown),)
ALL += $(MAN_PAGES) $(MAN_LINKS)
INSTALLS += $(foreach page,$(MAN_PAGES) $(MAN_LINKS),\
	$(call installs,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page)))))
else ifneq ($(filter install,$(MAKECMDGOALS)),)
$(info lowdown is missing, so the man pages are left out.)
endif
