/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of symbols as text, from the kernel and from JITs. */
#ifndef PERFNET_SYMBOLS_SYMBOL_LIST_H
#define PERFNET_SYMBOLS_SYMBOL_LIST_H

#include "symbols/build_id.h"

struct symbol {
	u64 start, size;
	char *name;
};

/* Parses "START SIZE NAME" lines in hex, skipping any others. Names point into @text. */
GArray *symbols_parse(char *text);

#endif
