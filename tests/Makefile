# SPDX-License-Identifier: GPL-2.0
# The suite. Included by the top Makefile, so paths start there. docs/testing.md describes it.

PYTEST = BUILD=$(BUILD) $(PYTHON) -m pytest --numprocesses auto --dist loadgroup

.PHONY: test-packages test-tools rt-kernel test test-all test-quick soak

# Tests run in a private network, so all downloads come first.
test-packages:
	@scripts/setup.sh host guests boards bench fuzz manual ssh tests vm

test-tools: test-packages
	@scripts/tools.sh $(GUEST_TOOLS) qemu-aarch64 busybox-aarch64 hotspot perf-newest \
		ssh-servers python-x86_64 python-aarch64 go
	@scripts/nettle.sh arm64 > /dev/null
	@scripts/kernels.sh $(DEBIAN_KERNELS)

rt-kernel: kernels
	@scripts/kernels.sh rt

test: kernels
	@$(PYTEST) -m 'not slow' $(PYTEST_ARGS)

# The benchmark's checks boot guests of their own, so they cannot share a run with the others.
test-all: rt-kernel
	@scripts/setup.sh browser
	@scripts/tools.sh programs runtimes samply
	@$(PYTEST) $(PYTEST_ARGS)
	@$(PYTEST) scripts/bench/checks

test-quick: test-tools
	@$(PYTEST) --kernels=none,6.12 -m 'not slow and (quick or not guest)' $(PYTEST_ARGS)

soak: rt-kernel
	@$(PYTEST) -v -rP --soak --leaks -m soak $(PYTEST_ARGS)

include tests/fuzz/Makefile
