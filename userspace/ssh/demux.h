/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The target's scripts send control lines within the stdout and stderr of the command, and this
 * separates the two. A control line is the byte 1, a random token, a space, and text up to a
 * newline.
 */
#ifndef PERFNET_SSH_DEMUX_H
#define PERFNET_SSH_DEMUX_H

#include "util/io.h"

struct demux {
	const char *token;
	GByteArray *pending;	/* what may be the start of a line */
	void (*output)(struct demux *demux, const u8 *data, size_t len);
	void (*line)(struct demux *demux, const char *text);
};

void demux_feed(struct demux *demux, const void *data, size_t len);

#endif
