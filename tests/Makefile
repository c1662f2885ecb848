# SPDX-License-Identifier: GPL-2.0
# The suite. Included by the top Makefile, so paths start there. docs/testing.md describes it.

PYTEST = BUILD=$(BUILD) $(PYTHON) -m pytest --numprocesses auto --dist loadgroup

.PHONY: test-packages test-tools slow-kernels test-headers test test-all test-quick soak

# Tests run in a private network, so all downloads come first.
test-packages:
	@scripts/setup.sh host guests boards bench fuzz manual ssh tests vm

test-tools: test-packages
	@scripts/tools.sh $(GUEST_TOOLS) hotspot perf-newest ssh-servers python-x86_64 go arm-libc \
		old-headers $(foreach tool,qemu busybox python,$(CROSS_MACHINES:%=$(tool)-%))
	@for machine in $(CROSS_MACHINES); do scripts/nettle.sh $$machine > /dev/null || exit; done
	@scripts/kernels.sh $(DEBIAN_KERNELS)

slow-kernels: kernels
	@scripts/kernels.sh $(SLOW_KERNELS)

# With gcc for every series that Debian has, and with clang for each architecture.
test-headers: slow-kernels
	@scripts/setup.sh clang
	+@scripts/all_headers.sh $(BUILD)

test: kernels
	@$(PYTEST) -m 'not slow' $(PYTEST_ARGS)

# The benchmark's checks boot guests of their own, so they cannot share a run with the others.
test-all: test-headers
	@scripts/setup.sh browser
	@scripts/tools.sh programs runtimes samply dropbear-arm dropbear-riscv64
	@$(PYTEST) $(PYTEST_ARGS)
	@$(PYTEST) scripts/bench/checks

test-quick: test-tools
	@$(PYTEST) --kernels=none,6.12 -m 'not slow and (quick or not guest)' $(PYTEST_ARGS)

soak: slow-kernels
	@$(PYTEST) -v -rP --soak --leaks -m soak $(PYTEST_ARGS)

include tests/fuzz/Makefile
