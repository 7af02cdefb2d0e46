# bash-completion loads the file that has the command's name.
COMPLETION := cli/completion/hiccup.bash
INSTALLS += $(addprefix $(COMPLETION):$(DATADIR)/bash-completion/completions/,hiccup hiccupd)

# It has no #! line for `make lint` to find it by.
lint: $(BUILD)/obj/completion.checked
$(BUILD)/obj/completion.checked: $(COMPLETION)
	$(call step,CHECK)
	$Qshellcheck --shell=bash $< && touch $@
