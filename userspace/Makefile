# SPDX-License-Identifier: GPL-2.0
# The host program. Included by the top Makefile, so paths start there.

PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
CFLAGS ?= -O2 -g
# Packagers may empty this, since each new compiler brings new warnings.
WERROR ?= -Werror

HOST_PACKAGES := glib-2.0 jansson libdw libelf libprotobuf-c libseccomp libtraceevent libzstd \
	ncursesw nettle zlib
HOST_FLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPERFNET_VERSION='"$(VERSION)"' -Wall -Wextra $(WERROR) \
	-Iuserspace -Iinclude/uapi -Imodule -isystem $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(HOST_PACKAGES)))
HOST_LIBS = $(shell $(PKG_CONFIG) --libs $(HOST_PACKAGES)) -liberty -lm -pthread

HOST_SOURCES := $(filter-out userspace/mini/%,$(wildcard userspace/*/*.c)) \
	$(addprefix module/lib/, buffer.c buildid.c framer.c records.c stepper.c text.c)
PPROF := $(BUILD)/generated/pprof.pb-c
HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o) $(PPROF).o

$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The compiler does not list what .incbin reads.
$(BUILD)/obj/userspace/ssh/scripts.o: $(wildcard userspace/ssh/*.sh)
$(BUILD)/obj/userspace/export/svg.o: $(wildcard userspace/export/flame.*)

$(PPROF).c: userspace/export/pprof.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $(<F)

$(PPROF).o: $(PPROF).c
	$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/obj/userspace/export/pprof.o: $(PPROF).c

$(BUILD)/perfnet: $(HOST_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

-include $(HOST_OBJECTS:.o=.d)
