/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_SSH_STRIP_H
#define PERFNET_SSH_STRIP_H

#include "util/io.h"

/*
 * Returns @module without its debug information, which is nearly all of it. Returns NULL if it must
 * stay as it is, since it is signed or cannot be read.
 */
GBytes *strip_module(GBytes *module);

#endif
