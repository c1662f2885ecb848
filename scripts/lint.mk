# SPDX-License-Identifier: GPL-2.0
# "make lint". Included by the top Makefile, so paths start there. Every warning fails.

KERNEL_CACHE = $(shell bash -c '. scripts/common.sh && echo "$$CACHE"')/kernels

LINT_FOLDERS := $(wildcard .ci debian docs include kunit module packaging scripts tests userspace)
LINT_C := $(sort $(shell find $(LINT_FOLDERS) -name '*.[ch]' ! -name '*.mod.c'))
LINT_SHELL = $(sort $(shell find $(LINT_FOLDERS) -name '*.sh' -o -name '*.bash'; \
	grep -rlE '^.!/bin/(ba)?sh$$' $(LINT_FOLDERS) --exclude='*.py'))
LINT_MODULE := $(GUEST_KERNELS:%=lint-module-%)
LINT_WORKLOADS := $(WORKLOAD_SOURCES:%=lint-tidy/%)
# All other C that runs in user space.
LINT_HOST := $(addprefix lint-tidy/, $(sort $(HOST_SOURCES) $(filter-out $(WORKLOAD_SOURCES) \
	kunit/% module/% tests/burner/% tests/nester/% tests/saboteur/%, $(filter %.c,$(LINT_C)))))
LINTERS := lint-structure lint-python lint-shell lint-man lint-checkpatch lint-tidy $(LINT_MODULE)

.PHONY: lint lint-tools $(LINTERS) $(LINT_HOST) $(LINT_WORKLOADS)

lint-tools:
	@scripts/setup.sh lint

lint: kernels lint-tools
	@$(MAKE) --no-print-directory --keep-going --output-sync -j$(shell nproc) $(LINTERS)

lint-structure:
	$(PYTHON) scripts/check_structure.py

lint-python:
	$(PYTHON) -m flake8 scripts tests
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy --exclude /checks/ scripts \
		tests/harness tests/fuzz

lint-shell:
	shellcheck --external-sources $(LINT_SHELL)

lint-man: $(MAN_PAGES)
	mandoc -T lint -W warning $^

lint-checkpatch:
	@echo checkpatch
	@$(KERNEL_CACHE)/debug/build/source/scripts/checkpatch.pl --file $(LINT_C)

lint-tidy: $(LINT_HOST) $(LINT_WORKLOADS)

lint-tidy/userspace/export/pprof.c: $(PPROF).c
$(LINT_HOST): TIDY_FLAGS = $(HOST_FLAGS)
$(LINT_WORKLOADS): TIDY_FLAGS = $(WORKLOAD_FLAGS)
lint-tidy/tests/programs/perf_workloads.c: HOST_FLAGS += $(addprefix \
	-isystem $(KERNEL_CACHE)/debug/build/source/tools/,perf/tests perf include)
$(LINT_HOST) $(LINT_WORKLOADS): lint-tidy/%:
	@echo clang-tidy $*
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics

# Debian 12's sparse cannot parse the debug kernel's headers.
lint-module-6.1 lint-module-6.12: SPARSE := C=2 CF=-Wsparse-error

$(LINT_MODULE): lint-module-%:
	@echo W=1 $(SPARSE) on $*
	+@scripts/guest_module.sh --strict $(BUILD) $* $(SPARSE)
