# SPDX-License-Identifier: GPL-2.0
# The mini recorder. Included by the top Makefile, so paths start there.

MINI ?= $(BUILD)/perfnet-mini
MINI_CC = $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,$(CC))
MINI_MACHINE = $(firstword $(subst -, ,$(shell $(MINI_CC) -dumpmachine)))
# The core is kernel code, which has no strict aliasing.
MINI_FLAGS = -std=gnu11 -fno-strict-aliasing -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPERFNET_VERSION='"$(VERSION)"' -Wall -Wextra $(WERROR) \
	-Iuserspace -Iinclude/uapi -Imodule

# Where the target's nettle is, if the compiler does not find it: the folder above include/.
NETTLE ?=
MINI_NETTLE = $(if $(NETTLE),-isystem $(NETTLE)/include -L$(NETTLE)/lib \
	-L$(NETTLE)/lib/$(shell $(MINI_CC) -dumpmachine))

# Raspberry Pi OS builds for ARMv6, where the compiler leaves 64-bit stores to a library.
MINI_LIBS = -lnettle $(if $(filter arm%,$(MINI_MACHINE)),-latomic) -pthread

# Empty this to keep its symbols.
MINI_STRIP ?= -s

MINI_SOURCES := $(wildcard userspace/mini/*.c userspace/mini/*/*.c module/core/*.c module/lib/*.c)

# One folder for each compiler, and the choice among them is made on every run.
MINI_BUILD := $(BUILD)/mini/$(or $(notdir $(CROSS_COMPILE:%-=%)),native)
MINI_OBJECTS := $(MINI_SOURCES:%.c=$(MINI_BUILD)/%.o)

# scripts/lint.mk finds the rest by itself.
LINT_MINI := $(addprefix lint-tidy/,$(filter-out $(HOST_SOURCES) userspace/%,$(MINI_SOURCES)))

CROSS_MINIS := $(addprefix mini-,$(CROSS_MACHINES))

.PHONY: mini $(CROSS_MINIS) $(LINT_MINI)

mini: $(MINI_BUILD)/perfnet-mini
	@cmp -s $< $(MINI) || install $< $(MINI)

$(MINI): mini ;

$(MINI_BUILD)/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(MINI_CC) $(MINI_FLAGS) $(MINI_NETTLE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(MINI_BUILD)/perfnet-mini: $(MINI_OBJECTS)
	$(MINI_CC) $(CFLAGS) $(LDFLAGS) $(MINI_NETTLE) $(MINI_STRIP) -static -Wl,--gc-sections \
		-o $@ $^ $(MINI_LIBS) || \
		{ echo "this needs the target's libnettle.a; see docs/mini.md" >&2; exit 1; }

# With Debian's nettle for that machine, which is not installed.
$(CROSS_MINIS): mini-%:
	nettle=$$(scripts/nettle.sh $*) && $(MAKE) mini CROSS_COMPILE=$(CROSS_$*) \
		NETTLE=$$nettle MINI=$(BUILD)/perfnet-mini-$*

lint-tidy: $(LINT_MINI)

$(LINT_MINI): lint-tidy/%:
	@echo clang-tidy $*
	@clang-tidy --quiet $* -- $(MINI_FLAGS) -fno-caret-diagnostics

-include $(MINI_OBJECTS:.o=.d)
