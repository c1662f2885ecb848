# SPDX-License-Identifier: GPL-2.0

VERSION := $(file < VERSION)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
# Debian's pytest and mypy belong to this one, which may not be first on PATH.
PYTHON ?= /usr/bin/python3

# One folder for each kernel: Kbuild cannot tell that KDIR has changed.
MODULE_BUILD ?= $(BUILD)/module/$(subst /,_,$(realpath $(KDIR)))

.PHONY: userspace module module-objects setup kernels demo bench test test-quick clean

userspace: $(BUILD)/perfnet

module: module-objects
	cp $(MODULE_BUILD)/perfnet.ko $(BUILD)/perfnet.ko

module-objects:
	@test -d $(KDIR) || { echo "$(KDIR) holds no kernel headers; set KDIR" >&2; exit 1; }
	scripts/mirror.sh . $(MODULE_BUILD) Kbuild VERSION module include kunit
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_BUILD)) modules

setup:
	@scripts/setup.sh

kernels: setup
	@scripts/kernels.sh 6.1 6.12 debug

demo:
	@scripts/setup.sh host guests
	@BUILD=$(BUILD) $(PYTHON) scripts/demo.py

bench: setup
	@BUILD=$(BUILD) PYTHONPATH=scripts $(PYTHON) -m bench $(BENCH_ARGS)

test: kernels
	@BUILD=$(BUILD) $(PYTHON) scripts/run_tests.py $(PYTEST_ARGS)

test-quick: setup
	@scripts/kernels.sh 6.12
	@BUILD=$(BUILD) $(PYTHON) scripts/run_tests.py --quick $(PYTEST_ARGS)

clean:
	rm -rf $(BUILD)

include userspace/Makefile
include tests/workloads/Makefile
include scripts/bench/workloads/Makefile
-include userspace/mini/Makefile
-include tests/fuzz/Makefile
include scripts/lint.mk
