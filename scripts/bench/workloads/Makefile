# SPDX-License-Identifier: GPL-2.0
# The benchmark's programs for the guest. Included by the top Makefile, so paths start there.

BENCH_SOURCES := $(wildcard scripts/bench/workloads/*.c)

# Built and linted as the tests' workloads are.
WORKLOAD_SOURCES += $(BENCH_SOURCES)
WORKLOAD_FLAGS += -Iscripts/workloads

$(BUILD)/bench/%: scripts/bench/workloads/%.c $(WORKLOAD_DEPS) scripts/bench/workloads/load.h
	$(build_workload)

.PHONY: bench-workloads
bench-workloads: $(BENCH_SOURCES:scripts/bench/workloads/%.c=$(BUILD)/bench/%)
