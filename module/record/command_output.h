/* SPDX-License-Identifier: GPL-2.0 */
/* A command's stdout or stderr, kept until the host has it. */
#ifndef PERFNET_RECORD_COMMAND_OUTPUT_H
#define PERFNET_RECORD_COMMAND_OUTPUT_H

#include <linux/net.h>

#include "base/waker.h"

struct perfnet_output {
	struct socket *ours;
	struct file *theirs;	/* the other end of a socket pair */
	struct perfnet_watch watch;
	char *kept;
	size_t len;
	u64 start;		/* the position of kept[0] */
};

int perfnet_output_init(struct perfnet_output *output, struct perfnet_waker *waker);
void perfnet_output_free(struct perfnet_output *output);

/* Takes in what there is room for, and returns the position of the end. */
u64 perfnet_output_collect(struct perfnet_output *output);
int perfnet_output_read(struct perfnet_output *output, u64 pos, struct perfnet_request *req);

#endif
