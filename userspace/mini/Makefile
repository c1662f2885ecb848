# SPDX-License-Identifier: GPL-2.0
# The mini recorder. Included by the top Makefile, so paths start there.

MINI ?= $(BUILD)/perfnet-mini
MINI_CC = $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,$(CC))
MINI_FLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPERFNET_VERSION='"$(VERSION)"' -Wall -Wextra $(WERROR) \
	-Iuserspace -Iinclude/uapi -Imodule

# Where the target's nettle is, if the compiler does not find it: the folder above include/.
NETTLE ?=
MINI_NETTLE = $(if $(NETTLE),-isystem $(NETTLE)/include -L$(NETTLE)/lib \
	-L$(NETTLE)/lib/$(shell $(MINI_CC) -dumpmachine))

# Empty this to keep its symbols.
MINI_STRIP ?= -s

MINI_SOURCES := $(wildcard userspace/mini/*.c userspace/mini/*/*.c module/core/*.c module/lib/*.c)

# One folder for each compiler, and the choice among them is made on every run.
MINI_BUILD := $(BUILD)/mini/$(or $(notdir $(CROSS_COMPILE:%-=%)),native)
MINI_OBJECTS := $(MINI_SOURCES:%.c=$(MINI_BUILD)/%.o)

# scripts/lint.mk finds the rest by itself.
LINT_MINI := $(addprefix lint-tidy/,$(filter-out $(HOST_SOURCES) userspace/%,$(MINI_SOURCES)))

.PHONY: mini mini-aarch64 $(LINT_MINI)

mini: $(MINI_BUILD)/perfnet-mini
	@cmp -s $< $(MINI) || install $< $(MINI)

$(MINI): mini ;

$(MINI_BUILD)/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(MINI_CC) $(MINI_FLAGS) $(MINI_NETTLE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(MINI_BUILD)/perfnet-mini: $(MINI_OBJECTS)
	$(MINI_CC) $(CFLAGS) $(LDFLAGS) $(MINI_NETTLE) $(MINI_STRIP) -static -Wl,--gc-sections \
		-o $@ $^ -lnettle -pthread || \
		{ echo "this needs the target's libnettle.a; see docs/mini.md" >&2; exit 1; }

# With Debian's nettle for arm64, which is not installed.
mini-aarch64:
	nettle=$$(scripts/nettle.sh arm64) && $(MAKE) mini CROSS_COMPILE=aarch64-linux-gnu- \
		NETTLE=$$nettle MINI=$(BUILD)/perfnet-mini-aarch64

lint-tidy: $(LINT_MINI)

$(LINT_MINI): lint-tidy/%:
	@echo clang-tidy $*
	@clang-tidy --quiet $* -- $(MINI_FLAGS) -fno-caret-diagnostics

-include $(MINI_OBJECTS:.o=.d)
