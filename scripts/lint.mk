# SPDX-License-Identifier: GPL-2.0
# "make lint". Included by the top Makefile, so paths start there. Every warning fails.

KERNEL_CACHE = $(shell bash -c '. scripts/common.sh && echo "$$CACHE"')/kernels

LINT_FOLDERS := $(wildcard .ci debian docs include kunit module packaging scripts tests userspace)
LINT_C := $(sort $(shell find $(LINT_FOLDERS) -name '*.[ch]' ! -name '*.mod.c'))
LINT_SHELL = $(sort $(shell find $(LINT_FOLDERS) -name '*.sh' -o -name '*.bash'; \
	grep -rlE '^.!/bin/(ba)?sh$$' $(LINT_FOLDERS) --exclude='*.py'))
LINT_MODULE := $(addprefix lint-module-, 6.1 6.12 debug arm64 small)
LINT_WORKLOADS := $(WORKLOAD_SOURCES:%=lint-tidy/%)
# All other C that runs in user space.
LINT_HOST := $(addprefix lint-tidy/, $(sort $(HOST_SOURCES) $(filter-out $(WORKLOAD_SOURCES) \
	kunit/% module/% tests/burner/%, $(filter %.c,$(LINT_C)))))
LINTERS := lint-python lint-shell lint-man lint-checkpatch lint-tidy $(LINT_MODULE)

.PHONY: lint $(LINTERS) $(LINT_HOST) $(LINT_WORKLOADS)

lint: kernels
	@$(MAKE) --no-print-directory --keep-going --output-sync -j$(shell nproc) $(LINTERS)

lint-python:
	$(PYTHON) -m flake8 scripts tests
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy scripts tests/harness tests/peers \
		tests/fuzz

lint-shell:
	shellcheck --external-sources $(LINT_SHELL)

lint-man: $(MAN_PAGES)
	mandoc -T lint -W warning $^

lint-checkpatch:
	@echo checkpatch
	@$(KERNEL_CACHE)/debug/build/scripts/checkpatch.pl --file $(LINT_C)

lint-tidy: $(LINT_HOST) $(LINT_WORKLOADS)

$(LINT_HOST): TIDY_FLAGS = $(HOST_FLAGS)
$(LINT_WORKLOADS): TIDY_FLAGS = $(WORKLOAD_FLAGS)
$(LINT_HOST) $(LINT_WORKLOADS): lint-tidy/%:
	@echo clang-tidy $*
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics

# Debian 12's sparse cannot parse the debug kernel's headers.
lint-module-6.1 lint-module-6.12: SPARSE := C=2 CF=-Wsparse-error
lint-module-arm64: CROSS := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-

# Kbuild goes on after some warnings, so any output at all is a failure.
$(LINT_MODULE): lint-module-%:
	@echo W=1 $(SPARSE) on $*
	@output=$$($(MAKE) -s module-objects KDIR=$(KERNEL_CACHE)/$*/build $(CROSS) \
		MODULE_BUILD=$(BUILD)/lint/$* W=1 KCFLAGS=-Werror $(SPARSE) 2>&1) && \
		test -z "$$output" || { echo "$$output"; rm -rf $(BUILD)/lint/$*; exit 1; }
