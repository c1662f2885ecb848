// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <net/sock.h>

#include "record/command_output.h"

#define KEPT_SIZE	(32 << 10)

/* A module cannot make a pipe with exported symbols, but it can make a socket pair. */
int perfnet_output_init(struct perfnet_output *output, struct perfnet_waker *waker)
{
	struct socket *ours, *theirs;
	struct file *file;
	int err;

	output->kept = kvmalloc(KEPT_SIZE, GFP_KERNEL);
	if (!output->kept)
		return -ENOMEM;

	err = sock_create(AF_UNIX, SOCK_STREAM, 0, &ours);
	if (err)
		return err;
	output->ours = ours;

	err = sock_create(AF_UNIX, SOCK_STREAM, 0, &theirs);
	if (err)
		return err;
	file = sock_alloc_file(theirs, 0, NULL);
	if (IS_ERR(file))
		return PTR_ERR(file);
	output->theirs = file;

	/* After the shutdown, the command reads end-of-file from its end, which is also its stdin. */
	err = ours->ops->socketpair(ours, theirs) ?: kernel_sock_shutdown(ours, SHUT_WR);
	if (!err)
		perfnet_watch_start(&output->watch, sk_sleep(ours->sk), waker,
				    PERFNET_WAKEUP_STATE);
	return err;
}

void perfnet_output_free(struct perfnet_output *output)
{
	perfnet_watch_stop(&output->watch);
	if (output->theirs)
		fput(output->theirs);
	if (output->ours)
		sock_release(output->ours);
	kvfree(output->kept);
}

u64 perfnet_output_collect(struct perfnet_output *output)
{
	struct kvec room = { output->kept + output->len, KEPT_SIZE - output->len };
	struct msghdr msg = {};

	if (room.iov_len)
		output->len += max(kernel_recvmsg(output->ours, &msg, &room, 1, room.iov_len,
						  MSG_DONTWAIT), 0);
	return output->start + output->len;
}

int perfnet_output_read(struct perfnet_output *output, u64 pos, struct perfnet_request *req)
{
	u64 done = pos - output->start;

	if (done > output->len)
		return perfnet_request_malformed(req);

	output->len -= done;
	output->start = pos;
	memmove(output->kept, output->kept + done, output->len);
	perfnet_output_collect(output);
	perfnet_put(&req->out, output->kept, output->len);
	return 0;
}
