# SPDX-License-Identifier: GPL-2.0
# Builds the module from the source tree that this layer lies in.

SUMMARY = "Streams perf events to a development host"
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=c20d1569fce68727d947a4b4491ad073"
COMPATIBLE_HOST = "(x86_64|aarch64|arm|riscv64)-.*linux.*"

inherit module

PERFNET_TOP := "${@os.path.normpath(d.getVar('THISDIR') + '/../..')}"
PV = "${@oe.utils.read_file(d.getVar('PERFNET_TOP') + '/VERSION')}"
FILESEXTRAPATHS:prepend = "${PERFNET_TOP}:"
SRC_URI = " \
    file://COPYING;subdir=perfnet \
    file://Kbuild;subdir=perfnet \
    file://VERSION;subdir=perfnet \
    file://include;subdir=perfnet \
    file://module;subdir=perfnet \
"
# Releases after scarthgap unpack into a folder of their own.
S = "${@d.getVar('UNPACKDIR') or d.getVar('WORKDIR')}/perfnet"

EXTRA_OEMAKE += "-C ${STAGING_KERNEL_DIR} M=${S}"
MAKE_TARGETS = "modules"
