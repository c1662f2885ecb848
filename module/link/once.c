// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "link/key.h"
#include "link/listener.h"
#include "link/once.h"
#include "link/session.h"
#include "log.h"
#include "lib/text.h"

#define LINE_SIZE	160
#define TIME_TO_CLAIM	(60 * HZ)

struct perfnet_once {
	struct list_head node;		/* in @grants while it listens */
	struct perfnet_listener *listener;
	union perfnet_address address;
	u8 key[PERFNET_KEY_SIZE];
	char answer[16];		/* empty until it is granted */
	size_t answered;

	atomic_t claimed;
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

const u8 *perfnet_once_key(const struct perfnet_once *once)
{
	return once->key;
}

bool perfnet_once_claim(struct perfnet_once *once)
{
	if (atomic_xchg(&once->claimed, 1))
		return false;
	cancel_delayed_work(&once->expiry);
	return true;
}

void perfnet_once_spent(struct perfnet_once *once, unsigned long delay)
{
	mod_delayed_work(system_long_wq, &once->expiry, delay);
}

static void stop_listening(struct perfnet_once *once)
{
	mutex_lock(&grants_lock);
	list_del_init(&once->node);
	perfnet_listener_free(once->listener);
	once->listener = NULL;
	memzero_explicit(once->key, sizeof(once->key));
	mutex_unlock(&grants_lock);
	complete_all(&once->over);
}

static void expire(struct work_struct *work)
{
	stop_listening(container_of(work, struct perfnet_once, expiry.work));
}

/* No part of the line is logged, since any of it may be the key. */
static int parse(struct perfnet_once *once, char *line)
{
	char *address = strsep(&line, " ");
	size_t len = strlen(address);
	bool any_port = len > 2 && !strcmp(address + len - 2, ":0");

	if (any_port)
		address[len - 2] = '\0';
	if (!line || perfnet_address_parse(address, &once->address) ||
	    !perfnet_parse_key(line, strlen(line), once->key)) {
		perfnet_log("/proc/%s takes an address, a space and 64 hex digits",
			    PERFNET_ONCE_NAME);
		return -EINVAL;
	}

	/* Both families keep the port in the same place. */
	if (any_port)
		once->address.v4.sin_port = 0;
	return 0;
}

static int grant(struct perfnet_once *once, char *line)
{
	struct perfnet_listener *listener;
	int err;

	lockdep_assert_held(&grants_lock);
	err = parse(once, line) ?: perfnet_key_check(once->key);
	if (err)
		return err;

	/* Before any host can call, so that a claim finds it there to cancel. */
	queue_delayed_work(system_long_wq, &once->expiry, TIME_TO_CLAIM);
	listener = perfnet_listener_new(&once->address, once);
	if (IS_ERR(listener)) {
		cancel_delayed_work(&once->expiry);
		perfnet_log("cannot listen on %pISpc (%pe)", &once->address, listener);
		return PTR_ERR(listener);
	}

	once->listener = listener;
	perfnet_listener_address(listener, &once->address);
	snprintf(once->answer, sizeof(once->answer), "port %u\n", ntohs(once->address.v4.sin_port));
	list_add_tail(&once->node, &grants);
	return 0;
}

static ssize_t once_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct perfnet_once *once = file->private_data;
	char line[LINE_SIZE] = {};
	int err;

	if (len >= sizeof(line))
		return -EINVAL;

	err = copy_from_user(line, from, len) ? -EFAULT : mutex_lock_interruptible(&grants_lock);
	if (!err) {
		err = *once->answer ? -EBUSY : grant(once, line);
		mutex_unlock(&grants_lock);
	}
	memzero_explicit(line, sizeof(line));
	return err ?: len;
}

static ssize_t once_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct perfnet_once *once = file->private_data;
	char answer[sizeof(once->answer)];
	size_t start, part;

	mutex_lock(&grants_lock);
	strscpy(answer, once->answer, sizeof(answer));
	start = once->answered;
	part = min(len, strlen(answer + start));
	once->answered += part;
	mutex_unlock(&grants_lock);

	if (part)
		return copy_to_user(to, answer + start, part) ? -EFAULT : part;
	if (!*answer || !len)
		return 0;
	if (file->f_flags & O_NONBLOCK && !completion_done(&once->over))
		return -EAGAIN;
	return wait_for_completion_interruptible(&once->over);
}

static int once_open(struct inode *inode, struct file *file)
{
	struct perfnet_once *once;

	/* The module numbers tasks as the first namespace does, and sees them all. */
	if (!capable(CAP_SYS_ADMIN) || task_active_pid_ns(current) != &init_pid_ns)
		return -EPERM;

	once = kzalloc(sizeof(*once), GFP_KERNEL);
	if (!once)
		return -ENOMEM;

	/* So that one ssh start, in cleaning up, cannot unload the module under another. */
	if (!try_module_get(THIS_MODULE)) {
		kfree(once);
		return -ENODEV;
	}

	INIT_LIST_HEAD(&once->node);
	INIT_DELAYED_WORK(&once->expiry, expire);
	init_completion(&once->over);
	file->private_data = once;
	return stream_open(inode, file);
}

/* proc_remove() waits for this to return, so it may drop the module's last reference. */
static int once_release(struct inode *inode, struct file *file)
{
	struct perfnet_once *once = file->private_data;

	/* Each step removes what could otherwise undo the next. */
	stop_listening(once);
	perfnet_sessions_revoke(once);
	cancel_delayed_work_sync(&once->expiry);
	kfree(once);
	module_put(THIS_MODULE);
	return 0;
}

static const struct proc_ops once_ops = {
	.proc_open = once_open,
	.proc_read = once_read,
	.proc_write = once_write,
	.proc_release = once_release,
};

void perfnet_once_show(struct perfnet_buffer *out)
{
	struct perfnet_once *once;

	mutex_lock(&grants_lock);
	list_for_each_entry(once, &grants, node)
		perfnet_printf(out, "once: %pISpc\n", &once->address);
	mutex_unlock(&grants_lock);
}

int perfnet_once_init(void)
{
	entry = proc_create(PERFNET_ONCE_NAME, 0600, NULL, &once_ops);
	return entry ? 0 : -ENOMEM;
}

void perfnet_once_exit(void)
{
	proc_remove(entry);
}
