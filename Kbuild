# SPDX-License-Identifier: GPL-2.0

obj-m += perfnet.o

# Kbuild evaluates this file in more than one directory, so $(src) may be relative.
root := $(if $(filter /%,$(src)),$(src),$(abspath $(src)))

# All of module/ but the compile tests in compat/.
sources := $(sort $(wildcard $(root)/module/*.c $(root)/module/*/*.c))
perfnet-y := $(filter-out module/compat/%,$(sources:$(root)/%.c=%.o))

ccflags-y := -I$(root)/module -I$(root)/include/uapi -I$(obj)/module/compat \
	-DPERFNET_VERSION='"$(file < $(root)/VERSION)"' -D'pr_fmt(fmt)="perfnet: " fmt'

# A distribution's kernel may have KUnit, so the suites are built only on request. DKMS's tree
# lacks them.
ifneq ($(and $(CONFIG_KUNIT),$(CONFIG_KASAN)$(PERFNET_KUNIT),$(wildcard $(root)/kunit)),)
obj-m += perfnet_kunit.o
perfnet_kunit-y := $(addprefix kunit/, subjects.o address_test.o framer_test.o buildid_test.o \
	nested_ring_test.o policy_test.o records_test.o span_test.o stepper_test.o \
	text_test.o)
endif

detected := module/compat/detected.h
features := $(shell sed -n 's/.*defined(TRY_\(.*\))$$/\1/p' $(root)/module/compat/detect.c)
exports := $(sort $(shell sed -n 's/^.ifdef EXPORTS_//p' $(root)/module/compat/older.h))

try = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -Wno-error \
	-Werror=implicit-function-declaration -DMODULE -DKBUILD_MODNAME='"perfnet"' -fsyntax-only

quiet_cmd_detect = DETECT  $@
      cmd_detect = mkdir -p $(@D); \
	for feature in $(features); do \
		if $(try) -DTRY_$$feature $< 2> /dev/null; \
		then printf '\043define HAVE_%s\n' $$feature; fi; \
	done > $@; \
	for symbol in $(exports); do \
		if grep -qsw $$symbol $(objtree)/Module.symvers; \
		then printf '\043define EXPORTS_%s\n' $$symbol; fi; \
	done >> $@; \
	$(try) -include $@ $(src)/module/compat/require.c; : $(KERNELRELEASE)

$(obj)/$(detected): $(src)/module/compat/detect.c $(src)/module/compat/require.c FORCE
	$(call if_changed,detect)

$(addprefix $(obj)/, $(perfnet-y)): $(obj)/$(detected)
targets += $(detected)
