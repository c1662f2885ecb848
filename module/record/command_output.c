// SPDX-License-Identifier: GPL-2.0
/*
 * Only a pipe can be opened again as /dev/stdout. The kernel exports no way to make one, but
 * it makes one for whoever opens a FIFO. So this makes a FIFO with no name, in a pipefs mount
 * that goes away with its last file.
 *
 * A writer that splices from a socket or a terminal holds the pipe's lock while it waits for
 * input. The session's thread must not wait with it, so it only ever tries that lock.
 */
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>
#include <linux/splice.h>

#include "base/alarm.h"
#include "compat/compat.h"
#include "record/command_output.h"

#define KEPT_SIZE	(32 << 10)
#define RETRY_DELAY	(HZ / 20)
#define PATIENT_TRIES	50

static struct vfsmount *perfnet_fifo_mount(void)
{
	struct file_system_type *type = get_fs_type("pipefs");
	struct vfsmount *mount;

	if (!type)
		return ERR_PTR(-ENODEV);
	mount = vfs_kern_mount(type, SB_KERNMOUNT, type->name, NULL);
	module_put(type->owner);
	return mount;
}

/* Returns the reading end, which never blocks. */
static struct file *perfnet_fifo_new(void)
{
	struct path path = { .mnt = perfnet_fifo_mount() };
	struct inode *inode;
	struct file *file;

	if (IS_ERR(path.mnt))
		return ERR_CAST(path.mnt);

	inode = new_inode(path.mnt->mnt_sb);
	if (inode) {
		inode->i_ino = get_next_ino();
		inode->i_flags |= S_NOATIME | S_NOCMTIME;
		init_special_inode(inode, S_IFIFO | 0600, 0);
	}
	path.dentry = d_make_root(inode);
	file = path.dentry ? dentry_open(&path, O_RDONLY | O_NONBLOCK, current_cred()) :
			     ERR_PTR(-ENOMEM);
	path_put(&path);
	return file;
}

struct file *perfnet_empty_input(void)
{
	struct file *file = filp_open("/dev/null", O_RDONLY, 0);

	return IS_ERR(file) ? perfnet_fifo_new() : file;
}

static struct pipe_inode_info *perfnet_output_pipe(const struct perfnet_output *output)
{
	return file_inode(output->theirs)->i_pipe;
}

static void perfnet_output_retry(struct work_struct *work)
{
	struct perfnet_output *output = container_of(work, struct perfnet_output, retry.work);

	perfnet_os_wake(output->watch.waker, PERFNET_WAKEUP_STATE);
}

int perfnet_output_init(struct perfnet_output *output, struct perfnet_waker *waker)
{
	struct file *file;

	output->kept = kvmalloc(KEPT_SIZE, GFP_KERNEL);
	if (!output->kept)
		return -ENOMEM;

	file = perfnet_fifo_new();
	if (IS_ERR(file))
		return PTR_ERR(file);
	output->ours = file;

	file = dentry_open(&output->ours->f_path, O_WRONLY, current_cred());
	if (IS_ERR(file))
		return PTR_ERR(file);
	output->theirs = file;

	INIT_DELAYED_WORK(&output->retry, perfnet_output_retry);
	perfnet_watch_start(&output->watch, &perfnet_output_pipe(output)->rd_wait, waker,
			    PERFNET_WAKEUP_STATE);
	return 0;
}

/*
 * Closing takes the pipe's lock too, in the one worker that closes all kernel threads' files.
 * So the reader leaves here. From then on, a writer fails before it can wait with that lock.
 */
static void perfnet_output_try_close(struct perfnet_output *output)
{
	struct pipe_inode_info *pipe = perfnet_output_pipe(output);

	if (!output->ours || !mutex_trylock(&pipe->mutex))
		return;
	pipe->readers--;
	output->ours->f_mode &= ~FMODE_READ;
	wake_up_interruptible_all(&pipe->wr_wait);
	pipe_unlock(pipe);
	fput(output->ours);
	output->ours = NULL;
}

void perfnet_output_free(struct perfnet_output *output)
{
	if (output->theirs) {
		perfnet_output_try_close(output);
		cancel_delayed_work_sync(&output->retry);
		perfnet_watch_stop(&output->watch);
		fput(output->theirs);
	}
	if (output->ours)
		fput(output->ours);
	kvfree(output->kept);
}

static int perfnet_output_keep(struct pipe_inode_info *pipe, struct pipe_buffer *buffer,
			       struct splice_desc *desc)
{
	struct perfnet_output *output = desc->u.data;
	size_t offset = offset_in_page(buffer->offset);
	size_t len = min_t(size_t, desc->len, PAGE_SIZE - offset);

	/* A spliced buffer can span the pages of a compound page. */
	memcpy_from_page(output->kept + output->len, buffer->page + buffer->offset / PAGE_SIZE,
			 offset, len);
	output->len += len;
	return len;
}

/* Returns false if output is waiting behind the pipe's lock. */
static bool perfnet_output_take(struct perfnet_output *output)
{
	struct pipe_inode_info *pipe = perfnet_output_pipe(output);
	struct splice_desc desc = {
		.total_len = KEPT_SIZE - output->len,
		.flags = SPLICE_F_NONBLOCK,
		.u.data = output,
	};

	if (!desc.total_len || !(vfs_poll(output->ours, NULL) & EPOLLIN))
		return true;
	if (!mutex_trylock(&pipe->mutex))
		return false;
	__splice_from_pipe(pipe, &desc, perfnet_output_keep);
	pipe_unlock(pipe);
	return true;
}

/*
 * Unlike a pipe, a FIFO makes an open() of /dev/stdout wait until a reader has come. This
 * pretends that one came and went, so that the writer goes on to its SIGPIPE.
 */
static void perfnet_output_release_openers(struct perfnet_output *output)
{
	struct pipe_inode_info *pipe = perfnet_output_pipe(output);

	if (!mutex_trylock(&pipe->mutex))
		return;
	pipe->r_counter++;
	wake_up_interruptible_all(&pipe->rd_wait);
	pipe_unlock(pipe);
}

u64 perfnet_output_collect(struct perfnet_output *output)
{
	if (output->closed) {
		perfnet_output_try_close(output);
		perfnet_output_release_openers(output);
	}

	/* A writer wakes nobody when it adds to a pipe that was not empty. */
	if (output->closed || !perfnet_output_take(output))
		queue_delayed_work(perfnet_wq, &output->retry, RETRY_DELAY);
	return output->start + output->len;
}

int perfnet_output_read(struct perfnet_output *output, u64 pos, struct perfnet_request *req)
{
	u64 done = pos - output->start;
	int tries = PATIENT_TRIES;

	if (pos == PERFNET_OUTPUT_CLOSE) {
		/* Without the watch, releasing the openers does not wake this thread again. */
		perfnet_watch_stop(&output->watch);
		output->closed = true;
		done = output->len;
		pos = output->start + done;
	}
	if (done > output->len)
		return perfnet_request_malformed(req);

	output->len -= done;
	output->start = pos;
	memmove(output->kept, output->kept + done, output->len);

	/* After the command's exit, the host takes an empty reply for the end of the output. */
	while (!output->closed && !perfnet_output_take(output) && tries--)
		usleep_range(100, 200);
	perfnet_output_collect(output);
	perfnet_put(&req->out, output->kept, output->len);
	return 0;
}
