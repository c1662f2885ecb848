# SPDX-License-Identifier: GPL-2.0
# The host program. Included by the top Makefile, so paths start there.

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# Packagers may empty this, since each new compiler brings new warnings.
WERROR ?= -Werror

HOST_PACKAGES := glib-2.0 libdw libelf libtraceevent nettle zlib
HOST_FLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPERFNET_VERSION='"$(VERSION)"' -Wall -Wextra $(WERROR) \
	-Iuserspace -Iinclude/uapi -Imodule \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(HOST_PACKAGES)))
HOST_LIBS = $(shell $(PKG_CONFIG) --libs $(HOST_PACKAGES)) -liberty -lm -pthread

HOST_SOURCES := $(filter-out userspace/mini/%,$(wildcard userspace/*/*.c)) \
	$(addprefix module/lib/, buffer.c buildid.c framer.c records.c stepper.c text.c)
HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o)

$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The compiler does not list what .incbin reads.
$(BUILD)/obj/userspace/ssh/scripts.o: $(wildcard userspace/ssh/*.sh)

$(BUILD)/perfnet: $(HOST_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

-include $(HOST_OBJECTS:.o=.d)
