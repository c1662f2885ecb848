/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file lists its ids up front, but an event that opens when its CPU comes
 * online gets a new one from the kernel. Its records are sent with the old.
 */
#ifndef PERFNET_MINI_RECORD_ALIAS_H
#define PERFNET_MINI_RECORD_ALIAS_H

#include "mini/base.h"

struct alias {
	u64 actual, promised;
	u64 sample_type, read_format;
};

/* @aliases is an array of them, and @record is whole and aligned. */
void alias_rewrite(const struct perfnet_buffer *aliases, u64 *record);

#endif
