// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "core/listener.h"
#include "core/log.h"
#include "lib/text.h"
#include "link/keyfile.h"
#include "link/wait.h"
#include "onetime.h"

#define LINE_SIZE	160

struct perfnet_grant {
	struct list_head node;		/* in @grants while it listens */
	struct perfnet_listener *listener;
	struct perfnet_address address;
	char answer[16];		/* empty until the key is written */
	size_t answered;

	struct perfnet_onetime onetime;
	struct delayed_work expiry;
	struct completion over;
};

/*
 * Covers the list, and a grant's fields up to @answered. It is held while a
 * listener is stopped, so it is taken before the lock of the list of sessions.
 */
static DEFINE_MUTEX(grants_lock);
static LIST_HEAD(grants);
static struct proc_dir_entry *entry;

static void perfnet_grant_set_expiry(struct perfnet_onetime *onetime, u64 ms)
{
	struct perfnet_grant *grant = container_of(onetime, struct perfnet_grant, onetime);

	if (ms == PERFNET_NEVER)
		cancel_delayed_work(&grant->expiry);
	else
		mod_delayed_work(system_long_wq, &grant->expiry, msecs_to_jiffies(ms));
}

static void perfnet_grant_stop_listening(struct perfnet_grant *grant)
{
	mutex_lock(&grants_lock);
	list_del_init(&grant->node);
	perfnet_listener_free(grant->listener);
	grant->listener = NULL;
	memzero_explicit(grant->onetime.key, sizeof(grant->onetime.key));
	mutex_unlock(&grants_lock);
	complete_all(&grant->over);
}

static void perfnet_grant_expire(struct work_struct *work)
{
	perfnet_grant_stop_listening(container_of(work, struct perfnet_grant, expiry.work));
}

static int perfnet_grant_start(struct perfnet_grant *grant, char *line)
{
	const char *address = strsep(&line, " ");
	struct perfnet_listener *listener;
	int err;

	lockdep_assert_held(&grants_lock);

	/* No part of the line is logged, since any of it may be the key. */
	if (!line || perfnet_address_parse(address, true, &grant->address) ||
	    !perfnet_parse_key(line, strlen(line), grant->onetime.key)) {
		perfnet_log("/proc/%s takes an address, a space and 64 hex digits",
			    PERFNET_ONCE_NAME);
		return -EINVAL;
	}
	err = perfnet_key_check(grant->onetime.key);
	if (err)
		return err;

	/* The expiry is set before any host can call, since that host's arrival cancels it. */
	perfnet_grant_set_expiry(&grant->onetime, PERFNET_ONETIME_WAIT_MS);
	listener = perfnet_listener_new(&grant->address, &grant->onetime);
	if (IS_ERR(listener)) {
		perfnet_grant_set_expiry(&grant->onetime, PERFNET_NEVER);
		perfnet_log("cannot listen on %s (%pe)", grant->address.name, listener);
		return PTR_ERR(listener);
	}

	grant->listener = listener;
	snprintf(grant->answer, sizeof(grant->answer), "port %u\n",
		 perfnet_address_port(&grant->address));
	list_add_tail(&grant->node, &grants);
	return 0;
}

static ssize_t perfnet_onetime_write(struct file *file, const char __user *from, size_t len,
				     loff_t *pos)
{
	struct perfnet_grant *grant = file->private_data;
	char line[LINE_SIZE] = {};
	int err;

	if (len >= sizeof(line))
		return -EINVAL;

	err = copy_from_user(line, from, len) ? -EFAULT : mutex_lock_interruptible(&grants_lock);
	if (!err) {
		err = *grant->answer ? -EBUSY : perfnet_grant_start(grant, line);
		mutex_unlock(&grants_lock);
	}
	memzero_explicit(line, sizeof(line));
	return err ?: len;
}

static ssize_t perfnet_onetime_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct perfnet_grant *grant = file->private_data;
	char answer[sizeof(grant->answer)];
	size_t start, part;

	mutex_lock(&grants_lock);
	strscpy(answer, grant->answer, sizeof(answer));
	start = grant->answered;
	part = min(len, strlen(answer + start));
	grant->answered += part;
	mutex_unlock(&grants_lock);

	if (part)
		return copy_to_user(to, answer + start, part) ? -EFAULT : part;
	if (!*answer || !len)
		return 0;
	if (file->f_flags & O_NONBLOCK && !completion_done(&grant->over))
		return -EAGAIN;
	return wait_for_completion_interruptible(&grant->over);
}

static int perfnet_onetime_open(struct inode *inode, struct file *file)
{
	struct perfnet_grant *grant;

	/* The module numbers tasks as the first namespace does, and sees them all. */
	if (!capable(CAP_SYS_ADMIN) || task_active_pid_ns(current) != &init_pid_ns)
		return -EPERM;

	grant = kzalloc(sizeof(*grant), GFP_KERNEL);
	if (!grant)
		return -ENOMEM;

	/* The reference keeps one ssh start from unloading the module under another. */
	if (!try_module_get(THIS_MODULE)) {
		kfree(grant);
		return -ENODEV;
	}

	INIT_LIST_HEAD(&grant->node);
	INIT_DELAYED_WORK(&grant->expiry, perfnet_grant_expire);
	init_completion(&grant->over);
	grant->onetime.set_expiry = perfnet_grant_set_expiry;
	file->private_data = grant;
	return stream_open(inode, file);
}

/* proc_remove() waits for this to return, so it may drop the module's last reference. */
static int perfnet_onetime_release(struct inode *inode, struct file *file)
{
	struct perfnet_grant *grant = file->private_data;

	/* The listener can start a session, and a session's end can queue the expiry. */
	perfnet_grant_stop_listening(grant);
	perfnet_sessions_end_and_wait(&grant->onetime, false);
	cancel_delayed_work_sync(&grant->expiry);
	kfree(grant);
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
	struct perfnet_grant *grant;

	mutex_lock(&grants_lock);
	list_for_each_entry(grant, &grants, node)
		perfnet_printf(out, "once: %s\n", grant->address.name);
	mutex_unlock(&grants_lock);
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
