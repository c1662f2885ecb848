// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "base/alarm.h"
#include "core/advice.h"
#include "core/listener.h"
#include "core/log.h"
#include "lib/text.h"
#include "link/keyfile.h"
#include "link/wait.h"
#include "onetime.h"

#define LINE_SIZE	160

struct perfnet_onetime_file {
	struct list_head node;		/* in @open_files while it listens */
	struct perfnet_listener *listener;
	struct perfnet_address address;
	char answer[16];		/* empty until the key is written */
	size_t answered;

	struct perfnet_onetime onetime;
	struct delayed_work expiry;
	struct completion over;
};

/*
 * Covers the list, and each file's fields up to @answered. It is held while a
 * listener is stopped, so it is taken before the lock of the list of sessions.
 */
static DEFINE_MUTEX(open_files_lock);
static LIST_HEAD(open_files);
static struct proc_dir_entry *entry;

static void perfnet_onetime_file_set_expiry(struct perfnet_onetime *onetime, u64 ms)
{
	struct perfnet_onetime_file *state = container_of(onetime, typeof(*state), onetime);

	if (ms == PERFNET_NEVER)
		cancel_delayed_work(&state->expiry);
	else
		mod_delayed_work(perfnet_wq, &state->expiry, msecs_to_jiffies(ms));
}

static void perfnet_onetime_file_stop_listening(struct perfnet_onetime_file *state)
{
	mutex_lock(&open_files_lock);
	list_del_init(&state->node);
	perfnet_listener_free(state->listener);
	state->listener = NULL;
	memzero_explicit(state->onetime.key, sizeof(state->onetime.key));
	mutex_unlock(&open_files_lock);
	complete_all(&state->over);
}

static void perfnet_onetime_file_expire(struct work_struct *work)
{
	perfnet_onetime_file_stop_listening(container_of(work, struct perfnet_onetime_file,
							 expiry.work));
}

static int perfnet_onetime_file_start(struct perfnet_onetime_file *state, char *line)
{
	const char *address = strsep(&line, " ");
	struct perfnet_listener *listener;
	int err;

	lockdep_assert_held(&open_files_lock);

	/* No part of the line is logged, since any of it may be the key. */
	if (!line || perfnet_address_parse(address, true, &state->address) ||
	    !perfnet_parse_key(line, strlen(line), state->onetime.key)) {
		perfnet_log("/proc/%s takes an address, a space and 64 hex digits",
			    PERFNET_ONCE_NAME);
		return -EINVAL;
	}
	err = perfnet_key_check(state->onetime.key);
	if (err)
		return err;

	/* The expiry is set before any host can call, since that host's arrival cancels it. */
	perfnet_onetime_file_set_expiry(&state->onetime, PERFNET_ONETIME_WAIT_MS);
	listener = perfnet_listener_new(&state->address, &state->onetime);
	if (IS_ERR(listener)) {
		perfnet_onetime_file_set_expiry(&state->onetime, PERFNET_NEVER);
		perfnet_log("cannot listen on %s (%pe)%s", state->address.name, listener,
			    perfnet_listen_advice(PTR_ERR(listener)));
		return PTR_ERR(listener);
	}

	state->listener = listener;
	snprintf(state->answer, sizeof(state->answer), "port %u\n",
		 perfnet_address_port(&state->address));
	list_add_tail(&state->node, &open_files);
	return 0;
}

static ssize_t perfnet_onetime_write(struct file *file, const char __user *from, size_t len,
				     loff_t *pos)
{
	struct perfnet_onetime_file *state = file->private_data;
	char line[LINE_SIZE] = {};
	int err;

	if (len >= sizeof(line))
		return -EINVAL;

	err = copy_from_user(line, from, len) ? -EFAULT :
	      mutex_lock_interruptible(&open_files_lock);
	if (!err) {
		err = *state->answer ? -EBUSY : perfnet_onetime_file_start(state, line);
		mutex_unlock(&open_files_lock);
	}
	memzero_explicit(line, sizeof(line));
	return err ?: len;
}

static ssize_t perfnet_onetime_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct perfnet_onetime_file *state = file->private_data;
	char answer[sizeof(state->answer)];
	size_t start, part;

	mutex_lock(&open_files_lock);
	strscpy(answer, state->answer, sizeof(answer));
	start = state->answered;
	part = min(len, strlen(answer + start));
	state->answered += part;
	mutex_unlock(&open_files_lock);

	if (part)
		return copy_to_user(to, answer + start, part) ? -EFAULT : part;
	if (!*answer || !len)
		return 0;
	if (file->f_flags & O_NONBLOCK && !completion_done(&state->over))
		return -EAGAIN;
	return wait_for_completion_interruptible(&state->over);
}

static int perfnet_onetime_open(struct inode *inode, struct file *file)
{
	struct perfnet_onetime_file *state;

	/* The module numbers tasks as the first namespace does, and sees them all. */
	if (!capable(CAP_SYS_ADMIN) || task_active_pid_ns(current) != &init_pid_ns)
		return -EPERM;

	state = kzalloc(sizeof(*state), GFP_KERNEL);
	if (!state)
		return -ENOMEM;

	/* The reference keeps one ssh start from unloading the module under another. */
	if (!try_module_get(THIS_MODULE)) {
		kfree(state);
		return -ENODEV;
	}

	INIT_LIST_HEAD(&state->node);
	INIT_DELAYED_WORK(&state->expiry, perfnet_onetime_file_expire);
	init_completion(&state->over);
	state->onetime.set_expiry = perfnet_onetime_file_set_expiry;
	file->private_data = state;
	return stream_open(inode, file);
}

/* proc_remove() waits for this to return, so it may drop the module's last reference. */
static int perfnet_onetime_release(struct inode *inode, struct file *file)
{
	struct perfnet_onetime_file *state = file->private_data;

	/* The listener can start a session, and a session's end can queue the expiry. */
	perfnet_onetime_file_stop_listening(state);
	perfnet_sessions_end_and_wait(&state->onetime, false);
	cancel_delayed_work_sync(&state->expiry);
	kfree(state);
	module_put(THIS_MODULE);
	return 0;
}

static const struct proc_ops perfnet_onetime_ops = {
	.proc_open = perfnet_onetime_open,
	.proc_read = perfnet_onetime_read,
	.proc_write = perfnet_onetime_write,
	.proc_release = perfnet_onetime_release,
};

void perfnet_onetime_show(struct perfnet_buffer *out)
{
	struct perfnet_onetime_file *state;

	mutex_lock(&open_files_lock);
	list_for_each_entry(state, &open_files, node)
		perfnet_printf(out, "once: %s\n", state->address.name);
	mutex_unlock(&open_files_lock);
}

int perfnet_onetime_init(void)
{
	entry = proc_create(PERFNET_ONCE_NAME, 0600, NULL, &perfnet_onetime_ops);
	return entry ? 0 : -ENOMEM;
}

void perfnet_onetime_exit(void)
{
	proc_remove(entry);
}
