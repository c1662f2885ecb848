# SPDX-License-Identifier: GPL-2.0

VERSION := $(file < VERSION)
BUILD ?= build

.PHONY: userspace
userspace: $(BUILD)/perfnet

include userspace/Makefile
