# SPDX-License-Identifier: GPL-2.0

VERSION := $(file < VERSION)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_BUILD ?= $(BUILD)/module/default

.PHONY: userspace module clean

userspace: $(BUILD)/perfnet

module:
	scripts/mirror.sh . $(MODULE_BUILD) Kbuild VERSION module include kunit
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_BUILD)) modules

clean:
	rm -rf $(BUILD)

include userspace/Makefile
include tests/workloads/Makefile
