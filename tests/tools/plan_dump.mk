# SPDX-License-Identifier: GPL-2.0
# The host's options, events and stat report without a network: make -f tests/tools/plan_dump.mk

include Makefile

PLAN_DUMP_SOURCES := tests/tools/plan_dump.c userspace/util/error.c userspace/util/message.c \
	$(wildcard userspace/cli/options*.c userspace/events/*.c userspace/stat/report*.c)

$(BUILD)/plan_dump: $(PLAN_DUMP_SOURCES:%.c=$(BUILD)/obj/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

-include $(BUILD)/obj/tests/tools/plan_dump.d
