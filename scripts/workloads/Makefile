# SPDX-License-Identifier: GPL-2.0
# Programs for the guests. Included by the top Makefile, so paths start there.

WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -Iinclude/uapi -Iuserspace \
	-Iuserspace/include
WORKLOAD_SOURCES := $(wildcard scripts/workloads/*.c)
WORKLOAD_DEPS := $(wildcard scripts/workloads/*.h userspace/include/perfnet/*.h) scripts/workloads/Makefile
WORKLOADS := $(WORKLOAD_SOURCES:scripts/workloads/%.c=$(BUILD)/workloads/%)
SPIN_VARIANTS := $(addprefix $(BUILD)/workloads/spin_,other 32 no_id stripped)

workload_link = -static
build_workload = mkdir -p $(@D) && $(CC) $(WORKLOAD_FLAGS) -O1 -g -fno-omit-frame-pointer \
	-pthread -o $@ $< $(workload_link)

$(BUILD)/workloads/%: scripts/workloads/%.c $(WORKLOAD_DEPS)
	$(build_workload)

$(SPIN_VARIANTS): scripts/workloads/spin.c $(WORKLOAD_DEPS)
	$(build_workload)

$(BUILD)/workloads/clocks_32: scripts/workloads/clocks.c $(WORKLOAD_DEPS)
	$(build_workload)

$(BUILD)/workloads/stacks_32: scripts/workloads/stacks.c $(WORKLOAD_DEPS)
	$(build_workload)

$(BUILD)/workloads/spin_other: workload_link += -DSPIN_LOOP=other_loop
# The default compiler's multilib package cannot be installed beside the cross compiler.
$(BUILD)/workloads/%_32: override CC = gcc-12
$(BUILD)/workloads/%_32: workload_link += -m32 -idirafter /usr/include/x86_64-linux-gnu
$(BUILD)/workloads/spin_32: workload_link += -DSPIN_LOOP=loop_32
$(BUILD)/workloads/spin_no_id: workload_link += -Wl,--build-id=none -DSPIN_LOOP=no_id_loop
$(BUILD)/workloads/spin_stripped: workload_link += -s -DSPIN_LOOP=stripped_loop
$(BUILD)/workloads/clocks: workload_link =
$(BUILD)/workloads/sorter: workload_link = -fomit-frame-pointer
$(BUILD)/workloads/waits: workload_link = -fomit-frame-pointer
$(BUILD)/workloads/stacks: workload_link = -O2 -fomit-frame-pointer -Wl,-z,lazy
$(BUILD)/workloads/stacks_32: workload_link += -O2 -fomit-frame-pointer -DSTATIC
$(BUILD)/workloads/squeeze: workload_link += -lz

ARM_WORKLOADS := $(addprefix $(BUILD)/workloads-aarch64/, brood calls clocks count marks \
	sorter spin stacks usdt waits)

$(ARM_WORKLOADS): override CC = aarch64-linux-gnu-gcc
$(ARM_WORKLOADS): $(BUILD)/workloads-aarch64/%: scripts/workloads/%.c $(WORKLOAD_DEPS)
	$(build_workload)

# The header of USDT probes serves every architecture.
$(BUILD)/workloads-aarch64/usdt: workload_link += -idirafter /usr/include/$(shell gcc -print-multiarch)
$(BUILD)/workloads-aarch64/sorter $(BUILD)/workloads-aarch64/waits: \
	workload_link += -fomit-frame-pointer
$(BUILD)/workloads-aarch64/stacks: workload_link += -O2 -fomit-frame-pointer -DSTATIC \
	-mbranch-protection=pac-ret
# Or a leaf's caller would be in the link register alone.
$(BUILD)/workloads-aarch64/spin: workload_link += -mno-omit-leaf-frame-pointer

.PHONY: workloads workloads-aarch64
workloads: $(WORKLOADS) $(SPIN_VARIANTS) $(BUILD)/workloads/clocks_32 $(BUILD)/workloads/stacks_32
workloads-aarch64: $(ARM_WORKLOADS)
