# SPDX-License-Identifier: GPL-2.0

VERSION := $(file < VERSION)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
# Debian's pytest and mypy belong to this one, which may not be first on PATH.
PYTHON ?= /usr/bin/python3

# One folder for each kernel: Kbuild cannot tell that KDIR has changed.
MODULE_BUILD ?= $(BUILD)/module/$(subst /,_,$(realpath $(KDIR)))
MODULE ?= $(BUILD)/perfnet.ko
# The one that Kbuild would choose.
STRIP ?= $(if $(LLVM),$(filter %/,$(LLVM))llvm-strip$(filter -%,$(LLVM)),$(CROSS_COMPILE)strip)

.PHONY: all userspace module module-objects setup kernels demo bench test soak test-quick clean
.DELETE_ON_ERROR:

# A host may lack a kernel's headers, and a target the host's libraries.
all: MORE_PACKAGES := libdebuginfod
all:
	@have() { $(PKG_CONFIG) --exists $(HOST_PACKAGES) $(MORE_PACKAGES) 2> /dev/null; }; \
	if have; then $(MAKE) --no-print-directory userspace mini man || exit; fi; \
	if test -d $(KDIR); then $(MAKE) --no-print-directory module || exit; fi; \
	have || echo "Not built: perfnet, which needs $(HOST_PACKAGES) $(MORE_PACKAGES)." \
		"On Debian, run: scripts/setup.sh host" >&2; \
	test -d $(KDIR) || echo "Not built: perfnet.ko, since $(KDIR) holds no kernel headers." \
		"Install them, or run: make module KDIR=FOLDER" >&2; \
	have || test -d $(KDIR)

userspace: $(BUILD)/perfnet

# Debug information is 96% of the file, and stays in MODULE_BUILD.
module: module-objects
	$(STRIP) --strip-debug -o $(MODULE).new $(MODULE_BUILD)/perfnet.ko
	mv $(MODULE).new $(MODULE)

module-objects:
	@test -d $(KDIR) || { echo "$(KDIR) holds no kernel headers; set KDIR" >&2; exit 1; }
	scripts/mirror.sh . $(MODULE_BUILD) Kbuild VERSION module include kunit
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_BUILD)) modules

# Tests and benchmarks run in a private network, so all downloads come first.
setup:
	@scripts/setup.sh
	@scripts/ssh_servers.sh
	@scripts/nettle.sh arm64 > /dev/null

kernels: setup
	@scripts/kernels.sh 6.1 6.12 debug arm64 arm64-16k small

demo:
	@scripts/setup.sh host guests
	@BUILD=$(BUILD) $(PYTHON) scripts/demo.py

bench: setup
	@scripts/kernels.sh 6.12
	@BUILD=$(BUILD) PYTHONPATH=scripts $(PYTHON) -m bench $(BENCH_ARGS)

test: kernels
	@BUILD=$(BUILD) $(PYTHON) scripts/run_tests.py $(PYTEST_ARGS)

soak: kernels
	BUILD=$(BUILD) PERFNET_CYCLES=250 $(PYTHON) -m pytest -v -rP --kernels=debug tests/test_faults.py

test-quick: setup
	@scripts/kernels.sh 6.12
	@BUILD=$(BUILD) $(PYTHON) scripts/run_tests.py --quick $(PYTEST_ARGS)

clean:
	rm -rf $(BUILD)

include userspace/Makefile
include tests/workloads/Makefile
include scripts/bench/workloads/Makefile
include userspace/mini/Makefile
include tests/fuzz/Makefile
include packaging/Makefile
include scripts/lint.mk
