# SPDX-License-Identifier: GPL-2.0

VERSION := $(file < VERSION)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
# Debian's pytest and mypy belong to this one, which may not be first on PATH.
PYTHON ?= /usr/bin/python3

# One folder for each kernel: Kbuild cannot tell that KDIR has changed.
MODULE_BUILD ?= $(BUILD)/module/$(subst /,_,$(realpath $(KDIR)))
MODULE_SOURCE ?= .
MODULE ?= $(BUILD)/perfnet.ko
# The one that Kbuild would choose.
STRIP ?= $(if $(LLVM),$(filter %/,$(LLVM))llvm-strip$(filter -%,$(LLVM)),$(CROSS_COMPILE)strip)

# The other machines, and Debian's cross compiler for each.
CROSS_MACHINES := aarch64 arm riscv64
CROSS_aarch64 := aarch64-linux-gnu-
CROSS_arm := arm-linux-gnueabihf-
CROSS_riscv64 := riscv64-linux-gnu-

.PHONY: all userspace module module-objects setup kernels own-kernels demo bench clean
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

userspace: $(BUILD)/perfnet $(BUILD)/perfnet-vm

# Debug information is 96% of the file, and stays in MODULE_BUILD.
module: module-objects
	$(STRIP) --strip-debug -o $(MODULE).new $(MODULE_BUILD)/perfnet.ko
	mv $(MODULE).new $(MODULE)

module-objects:
	@test -d $(KDIR) || { echo "$(KDIR) holds no kernel headers; set KDIR" >&2; exit 1; }
	scripts/mirror.sh $(MODULE_SOURCE) $(MODULE_BUILD) Kbuild VERSION module include kunit
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_BUILD)) modules

GUEST_TOOLS := qemu-x86_64 busybox-x86_64 perf
DEBIAN_KERNELS := 5.10 6.1 6.12 arm64 arm64-16k arm64-newest armhf riscv64
GUEST_KERNELS := $(DEBIAN_KERNELS) debug small
# These are left to "make test-all" and "make soak", since they would slow a first run down.
SLOW_KERNELS := rt vendor arm64-5.10 armhf-5.10 armhf-lpae
GUEST_MODULES := $(addprefix guest-module-,$(GUEST_KERNELS) $(SLOW_KERNELS))
.PHONY: $(GUEST_MODULES)

$(GUEST_MODULES): guest-module-%:
	+@scripts/guest_module.sh $(BUILD) $*

setup: test-tools
	@scripts/setup.sh

# The downloads run while the kernels compile.
kernels: test-packages
	@$(MAKE) -s -j2 own-kernels test-tools

own-kernels:
	@scripts/kernels.sh debug small

# Guests run in a private network, so all downloads come first.
demo:
	@scripts/setup.sh host guests
	@scripts/tools.sh $(GUEST_TOOLS)
	@BUILD=$(BUILD) $(PYTHON) scripts/demo.py

bench:
	@scripts/setup.sh host guests bench
	@scripts/tools.sh $(GUEST_TOOLS) ssh-servers python-x86_64 libbpf-tools
	@scripts/kernels.sh 6.12
	@BUILD=$(BUILD) PYTHONPATH=scripts $(PYTHON) -m bench $(BENCH_ARGS)

clean:
	rm -rf $(BUILD)

include userspace/Makefile
include scripts/workloads/Makefile
include scripts/bench/workloads/Makefile
include userspace/mini/Makefile
include tests/Makefile
include packaging/Makefile
include scripts/lint.mk
