/* SPDX-License-Identifier: GPL-2.0 */
/* keyfile=, and the checks that any key must pass. Both functions log why they fail. */
#ifndef PERFNET_LINK_KEYFILE_H
#define PERFNET_LINK_KEYFILE_H

#include "core/env.h"

/* Reads @path as the calling process sees it, and makes that the shared key. */
int perfnet_keyfile_load(const char *path);

/* Whether the kernel can use a key at all. */
int perfnet_key_check(const u8 key[PERFNET_KEY_SIZE]);

#endif
