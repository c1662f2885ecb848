/* SPDX-License-Identifier: GPL-2.0 */
/* A command's stdout or stderr, kept until the host has it. */
#ifndef PERFNET_RECORD_COMMAND_OUTPUT_H
#define PERFNET_RECORD_COMMAND_OUTPUT_H

#include <linux/workqueue.h>

#include "base/waker.h"

struct perfnet_output {
	bool closed;		/* the host has no reader for it */
	struct file *ours;	/* NULL soon after that */
	struct file *theirs;	/* keeps the pipe alive */
	struct perfnet_watch watch;
	struct delayed_work retry;
	char *kept;
	size_t len;
	u64 start;		/* the position of kept[0] */
};

/* @output starts as zeros, and is to be freed even if this fails. */
int perfnet_output_init(struct perfnet_output *output, struct perfnet_waker *waker);
void perfnet_output_free(struct perfnet_output *output);

/* Takes in what there is room for, and returns the position of the end. */
u64 perfnet_output_collect(struct perfnet_output *output);
int perfnet_output_read(struct perfnet_output *output, u64 pos, struct perfnet_request *req);

/* Returns a file for the command's stdin, from which it reads nothing. */
struct file *perfnet_empty_input(void);

#endif
