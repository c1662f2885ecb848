# SPDX-License-Identifier: GPL-2.0
# Installing and packaging. Included by the top Makefile, so paths start there.

PREFIX ?= /usr/local
MAN_PAGES := $(patsubst docs/%.in,$(BUILD)/%,$(wildcard docs/man/*.in))
DEB_TREE := $(BUILD)/deb/perfnet-$(VERSION)

.PHONY: man install install-host install-dkms uninstall deb test-install

man: $(MAN_PAGES)

$(BUILD)/man/%: docs/man/%.in docs/man/include.awk $(wildcard docs/*.md) VERSION
	@mkdir -p $(@D)
	awk -v version=$(VERSION) -f docs/man/include.awk $< > $@.$$$$ && mv $@.$$$$ $@

# This one runs from the source tree.
$(BUILD)/perfnet-vm: packaging/perfnet-vm.in VERSION
	@mkdir -p $(@D)
	sed -e 's|@LIBRARY@|$(CURDIR)/scripts|' -e 's|@VERSION@|$(VERSION)|' $< > $@
	chmod +x $@

install: install-host install-dkms

install-host install-dkms uninstall: export DESTDIR := $(DESTDIR)
install-host install-dkms uninstall: export PREFIX := $(PREFIX)
files = BUILD=$(BUILD) MACHINE=$(patsubst arm%,arm,$(MINI_MACHINE)) \
	packaging/files.sh

install-host: userspace mini man
	@$(files) install host

install-dkms: man
	@$(files) install dkms

uninstall:
	@$(files) uninstall host dkms

# From a copy, since debhelper writes into the tree and beside it.
deb:
	rm -rf $(BUILD)/deb
	mkdir -p $(DEB_TREE)
	cp -R $(wildcard COPYING Kbuild LICENSES Makefile README.md VERSION debian docs include \
		module packaging scripts tests userspace) $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage -b --no-sign

test-install: setup
	@$(MAKE) deb
	scripts/clean_root.sh deb $(BUILD)/roots/deb $(BUILD)/deb
	scripts/clean_root.sh clone $(BUILD)/roots/clone .
	@BUILD=$(BUILD) $(PYTHON) -m pytest -v tests/guest/check_roots.py
