# SPDX-License-Identifier: GPL-2.0
# Builds the module from the source tree that this file lies in.

PERFNET_SITE = $(BR2_EXTERNAL_PERFNET_PATH)/../..
PERFNET_SITE_METHOD = local
PERFNET_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude=/build
PERFNET_LICENSE = GPL-2.0
PERFNET_LICENSE_FILES = COPYING

# What the module cannot do without, and what its keys need.
define PERFNET_LINUX_CONFIG_FIXUPS
	$(foreach option,PERF_EVENTS KALLSYMS NET INET PROC_FS PROC_SYSCTL SYSFS MODULE_UNLOAD \
		CRYPTO CRYPTO_HMAC CRYPTO_SHA256,$(call KCONFIG_ENABLE_OPT,CONFIG_$(option))$(sep))
endef

$(eval $(kernel-module))
$(eval $(generic-package))
