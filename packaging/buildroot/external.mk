# SPDX-License-Identifier: GPL-2.0

include $(BR2_EXTERNAL_PERFNET_PATH)/perfnet/perfnet.mk
