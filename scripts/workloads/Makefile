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

CROSS_NAMES := brood calls clocks count marks sorter spin stacks usdt waits
cross_workloads = $(foreach machine,$(or $2,$(CROSS_MACHINES)),$(1:%=$(BUILD)/workloads-$(machine)/%))

define cross_rules
$(BUILD)/workloads-$1/%: override CC = $(CROSS_$1)gcc
$(BUILD)/workloads-$1/%: scripts/workloads/%.c $(WORKLOAD_DEPS)
	$$(build_workload)

workloads-$1: $(call cross_workloads,$(CROSS_NAMES),$1)
endef
$(foreach machine,$(CROSS_MACHINES),$(eval $(call cross_rules,$(machine))))

# The header of USDT probes serves every architecture.
$(call cross_workloads,usdt): workload_link += -idirafter /usr/include/$(shell gcc -print-multiarch)
$(call cross_workloads,sorter waits): workload_link += -fomit-frame-pointer
$(call cross_workloads,stacks): workload_link += -O2 -fomit-frame-pointer -DSTATIC
$(BUILD)/workloads-aarch64/stacks: workload_link += -mbranch-protection=pac-ret
# Or a leaf's caller would be in the link register alone.
$(BUILD)/workloads-aarch64/spin: workload_link += -mno-omit-leaf-frame-pointer
# ARM's kernel cannot probe Thumb code, and follows only this kind of frame pointer.
$(call cross_workloads,calls usdt spin,arm): workload_link += -marm
$(BUILD)/workloads-arm/spin: workload_link += -mapcs-frame
# gcc 13 does that by itself.
$(call cross_workloads,sorter stacks waits,riscv64): workload_link += -fasynchronous-unwind-tables

.PHONY: workloads $(CROSS_MACHINES:%=workloads-%)
workloads: $(WORKLOADS) $(SPIN_VARIANTS) $(BUILD)/workloads/clocks_32 $(BUILD)/workloads/stacks_32
