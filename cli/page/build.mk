# The page's style sheet as bytes, and the hash by which its Content-Security-Policy allows it.
GENERATED += $(BUILD)/gen/page_css.h
$(BUILD)/gen/page_css.h: cli/page/page.css
	$(call step,GEN)
	$Q{ printf '#define PAGE_CSS_SHA256 "%s"\n' \
		"$$(env printf "$$(sha256sum <$< | cut -c-64 | sed 's/../\\x&/g')" | base64)"; \
		echo 'static const unsigned char page_css[] = {'; \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo '};'; } >$@

CI_PACKAGES += chromium tmux
