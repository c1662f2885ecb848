/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the target's scripts' lines from the output that they travel in. Each
 * is the byte 1, a random token, a space, and text up to a newline.
 */
#ifndef PERFNET_SSH_MARKS_H
#define PERFNET_SSH_MARKS_H

#include "util/io.h"

struct marks {
	const char *token;
	GByteArray *pending;	/* what may be the start of a line */
	void (*output)(struct marks *marks, const u8 *data, size_t len);
	void (*line)(struct marks *marks, const char *text);
};

void marks_scan(struct marks *marks, const void *data, size_t len);

#endif
