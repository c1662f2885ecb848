// SPDX-License-Identifier: GPL-2.0
#include <linux/miscdevice.h>
#include <linux/rculist.h>
#include <linux/uaccess.h>
#include <perfnet/marker.h>

#include "lib/text.h"
#include "perf/private.h"
#include "record/marker.h"

#define SMALL	64	/* payloads up to this need no allocation */

/* A sample of a payload, every byte escaped, with a NUL and padding. */
#define SAMPLE_ROOM(len)	(sizeof(struct perfnet_marker_sample) + 4 * (len) + 12)

/* An event that receives the markers of its CPU. */
struct perfnet_marker_sink {
	struct hlist_node node;
	struct file *event;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(sinks_lock);	/* for writers; readers use RCU */
static DEFINE_PER_CPU(struct hlist_head, sinks);
static atomic_t nr_sinks;

int perfnet_marker_add_sink(struct file *event, int cpu)
{
	struct perfnet_marker_sink *sink = kmalloc(sizeof(*sink), GFP_KERNEL);

	if (!sink)
		return -ENOMEM;

	sink->event = event;
	mutex_lock(&sinks_lock);
	hlist_add_head_rcu(&sink->node, per_cpu_ptr(&sinks, cpu));
	atomic_inc(&nr_sinks);
	mutex_unlock(&sinks_lock);
	return 0;
}

void perfnet_marker_remove_sink(struct file *event, int cpu)
{
	struct perfnet_marker_sink *sink;

	mutex_lock(&sinks_lock);
	hlist_for_each_entry(sink, per_cpu_ptr(&sinks, cpu), node) {
		if (sink->event == event) {
			hlist_del_rcu(&sink->node);
			kfree_rcu(sink, rcu);
			atomic_dec(&nr_sinks);
			break;
		}
	}
	mutex_unlock(&sinks_lock);
}

static void perfnet_marker_emit(void *sample, u32 size)
{
	struct perfnet_marker_sink *sink;
	unsigned long flags;

	rcu_read_lock();
	local_irq_save(flags);
	hlist_for_each_entry_rcu(sink, this_cpu_ptr(&sinks), node)
		perfnet_perf_emit(sink->event, sample, size);
	local_irq_restore(flags);
	rcu_read_unlock();
}

static u32 perfnet_data_loc(size_t offset, size_t len)
{
	return len << 16 | offset;
}

/* The payload is read to its place in the sample. Data comes after an empty text. */
static char *perfnet_marker_payload(struct perfnet_marker_sample *sample, u32 type)
{
	return (char *)(sample + 1) + (type != PERFNET_MARKER_TEXT);
}

/* Any user may be allowed to write, so text is made harmless here. Returns its new length. */
static size_t perfnet_marker_clean(char *text, size_t len, char *spare)
{
	size_t line = len - (len && text[len - 1] == '\n');

	if (perfnet_is_printable(text, line))
		return line;

	len = strnlen(text, len);
	memcpy(spare, text, len);
	return perfnet_escape(text, 4 * len + 1, spare, len - (len && spare[len - 1] == '\n'));
}

/* Completes a sample that has its payload, and returns the size. */
static u32 perfnet_marker_build(struct perfnet_marker_sample *sample, u32 type, size_t len)
{
	char *text = (char *)(sample + 1);
	size_t text_len = 0, size;

	if (type == PERFNET_MARKER_TEXT) {
		text_len = perfnet_marker_clean(text, len, (char *)sample + SAMPLE_ROOM(len));
		len = 0;
	}
	text[text_len++] = '\0';

	*sample = (struct perfnet_marker_sample) {
		.common_type = PERFNET_MARKER_EVENT_ID,
		.common_pid = current->pid,
		.type = type,
		.text = perfnet_data_loc(sizeof(*sample), text_len),
		.data = perfnet_data_loc(sizeof(*sample) + text_len, len),
	};

	/* With the 4 bytes of its length, raw data fills whole 8-byte words. */
	size = sizeof(*sample) + text_len + len;
	memset((char *)sample + size, 0, sizeof(u64));
	return ALIGN(size + sizeof(u32), sizeof(u64)) - sizeof(u32);
}

static int perfnet_marker_record(u32 type, const void __user *from, size_t len)
{
	u64 small[DIV_ROUND_UP(SAMPLE_ROOM(SMALL) + SMALL, sizeof(u64))] __uninitialized;
	void *room;
	int err = 0;

	if (len > PERFNET_MARKER_MAX)
		return -EMSGSIZE;
	if (!atomic_read(&nr_sinks))
		return 0;

	room = len <= SMALL ? small : kvmalloc(SAMPLE_ROOM(len) + len, GFP_KERNEL);
	if (!room)
		return -ENOMEM;

	if (copy_from_user(perfnet_marker_payload(room, type), from, len))
		err = -EFAULT;
	else
		perfnet_marker_emit(room, perfnet_marker_build(room, type, len));
	if (room != small)
		kvfree(room);
	return err;
}

static ssize_t perfnet_marker_write(struct file *file, const char __user *text, size_t len,
				    loff_t *pos)
{
	if (!len)
		return 0;
	return perfnet_marker_record(PERFNET_MARKER_TEXT, text, len) ?: (ssize_t)len;
}

static long perfnet_marker_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct perfnet_marker marker;

	if (command != PERFNET_IOC_MARK)
		return -ENOTTY;
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (copy_from_user(&marker, (void __user *)arg, sizeof(marker)))
		return -EFAULT;
	return perfnet_marker_record(marker.type, u64_to_user_ptr(marker.payload), marker.len);
}

static const struct file_operations marker_fops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.write = perfnet_marker_write,
	.unlocked_ioctl = perfnet_marker_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "perfnet",
	.fops = &marker_fops,
	.mode = 0600,
};

int perfnet_marker_init(void)
{
	return misc_register(&device);
}

void perfnet_marker_exit(void)
{
	misc_deregister(&device);
}
