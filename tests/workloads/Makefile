# SPDX-License-Identifier: GPL-2.0
# Programs for the guests. Included by the top Makefile, so paths start there.

WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -Iinclude/uapi -Iuserspace
WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c)
WORKLOAD_DEPS := $(wildcard tests/workloads/*.h) tests/workloads/Makefile
WORKLOADS := $(WORKLOAD_SOURCES:tests/workloads/%.c=$(BUILD)/workloads/%)

workload_link = -static
build_workload = mkdir -p $(@D) && $(CC) $(WORKLOAD_FLAGS) -O1 -g -fno-omit-frame-pointer \
	-pthread -o $@ $< $(workload_link)

$(BUILD)/workloads/%: tests/workloads/%.c $(WORKLOAD_DEPS)
	$(build_workload)

.PHONY: workloads
workloads: $(WORKLOADS)
