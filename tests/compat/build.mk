# Release 0.1.0, built from git history: see tests/support/old_release.h. It is built once, without
# optimisation or sanitizers, and every SAN shares it.
PACKAGES += git libinih-dev
OLD_COMMIT := $(shell git rev-parse -q --verify '029b06b^{commit}' 2>/dev/null)
OLD_TREE := build/0.1.0

ifneq ($(and $(OLD_COMMIT),$(call have,inih)),)
TEST_NEEDS += $(OLD_TREE)/game
# The empty environment keeps this build's variables from that one.
$(OLD_TREE)/build/bin/hiccupd:
	$(call step,MAKE)
	$Qgit archive $(OLD_COMMIT) | tar -x -C $(OLD_TREE)
	$Qenv -i PATH="$$PATH" PKG_CONFIG_PATH="$$PKG_CONFIG_PATH" make -s -C $(OLD_TREE) CC='$(CC)' \
		CFLAGS='-O0 -w' V=1 build/lib/libhiccup.a build/bin/hiccupd \
		'DAEMON_SOURCES=$$(shell find daemon -name "*.c" ! -name main.c ! -path "*/cli/*")'
$(OLD_TREE)/game: tests/compat/game/scripted_game.c $(OLD_TREE)/build/bin/hiccupd
	$(call step,CC)
	$Q$(CC) -D_GNU_SOURCE -I$(OLD_TREE)/client/include -o $@ $< $(OLD_TREE)/build/lib/libhiccup.a
endif
