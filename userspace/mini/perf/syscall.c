// SPDX-License-Identifier: GPL-2.0
#include <linux/membarrier.h>
#include <sys/syscall.h>

#include "core/recording.h"
#include "mini/perf/syscall.h"

#define LONGEST_READ	(16 << 10)	/* the kernel's limit for a group */

struct file *perfnet_os_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu,
				  struct file *leader, struct file *cgroup)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0);
	struct perf_event_attr copy = *attr;	/* the kernel may write to it */
	struct file *event;

	event = file_from_fd(or_errno(syscall(SYS_perf_event_open, &copy, cgroup ? cgroup->fd : tid,
					      cpu, leader ? leader->fd : -1, flags)));
	if (!IS_ERR(event)) {
		event->sample_type = attr->sample_type;
		event->read_format = attr->read_format;
	}
	return event;
}

struct file *perf_open_dummy(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = sizeof(attr);
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	return perfnet_os_perf_open(&attr, 0, -1, NULL, NULL);
}

void perfnet_os_perf_close(struct file *event)
{
	perfnet_os_file_close(event);
}

int perfnet_os_perf_ioctl(struct file *event, unsigned int command, unsigned long arg)
{
	return or_errno(ioctl(event->fd, command, arg));
}

int perfnet_os_perf_set_filter(struct file *event, const char *filter)
{
	return or_errno(ioctl(event->fd, PERF_EVENT_IOC_SET_FILTER, filter));
}

static u64 read_word_if(struct perfnet_reader *in, bool present)
{
	u64 word = 0;

	if (present)
		perfnet_get(in, &word, sizeof(word));
	return word;
}

/* An event whose samples carry counts has the host's read format, which may be a group's. */
void perfnet_os_perf_read(struct file *event, struct perfnet_totals *totals)
{
	u8 bytes[LONGEST_READ];
	long got = read(event->fd, bytes, sizeof(bytes));
	struct perfnet_reader in = { .next = bytes, .left = MAX(got, 0) };
	u64 format = event->read_format;
	bool group = format & PERF_FORMAT_GROUP;
	u64 first = read_word_if(&in, true);

	totals->enabled += read_word_if(&in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	totals->running += read_word_if(&in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	while (!in.failed) {
		u64 value = group ? read_word_if(&in, true) : first;
		u64 id = read_word_if(&in, format & PERF_FORMAT_ID);
		u64 lost = read_word_if(&in, format & PERF_FORMAT_LOST);

		if (!group || !id || id == event->id) {
			totals->value += value;
			totals->lost += lost;
			break;
		}
	}
}

u64 perfnet_os_perf_lost(struct file *event)
{
	struct perfnet_totals totals = {};

	perfnet_os_perf_read(event, &totals);
	return totals.lost;
}

/* membarrier(2) waits for a grace period, but is refused under nohz_full=. */
void perfnet_os_synchronize(bool expedited __always_unused)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(20000);
}

static bool kernel_refuses(struct perf_event_attr attr)
{
	struct file *event = perf_open_dummy(attr);

	if (IS_ERR(event))
		return PTR_ERR(event) == -EINVAL;
	perfnet_os_perf_close(event);
	return false;
}

static u32 lacks;

/* The kernel checks an attr before it checks for permission. */
static void find_lacks(void)
{
	struct perf_event_attr with_ids = {}, with_lost = { .read_format = PERF_FORMAT_LOST };

	perfnet_attr_assign(&with_ids, PERFNET_ATTR_BUILD_ID, true);
	if (kernel_refuses(with_ids))
		lacks |= PERFNET_LACKS_BUILD_IDS;
	if (kernel_refuses(with_lost))
		lacks |= PERFNET_LACKS_LOST_COUNT;
}

u32 perfnet_os_lacks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_lacks);
	return lacks;
}

/* Counts come from read(2). Where no record shows its format, that is ours to choose. */
void perf_adjust_attr(const struct perfnet_recording *rec, struct perf_event_attr *attr)
{
	bool counts_lost = rec->stream.pages[0] && !rec->stream.tallies;

	if (!(attr->sample_type & PERF_SAMPLE_READ) && !attr->inherit_stat)
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				    PERF_FORMAT_TOTAL_TIME_RUNNING |
				    (counts_lost ? PERF_FORMAT_LOST : 0);
}

/* These are the causes that the module never meets. The host explains the rest. */
int perf_explain_open(int err, struct perfnet_request *req)
{
	if ((err == -EACCES || err == -EPERM) && geteuid())
		return perfnet_refuse(req, err,
				      "permission is denied, and the mini recorder is not root; run it as root, or lower kernel.perf_event_paranoid");
	if (err == -EMFILE)
		return perfnet_refuse(req, err,
				      "the mini recorder is out of descriptors; raise its ulimit -n, or choose fewer events or threads");
	if (access("/proc/sys/kernel/perf_event_paranoid", F_OK))
		return perfnet_refuse(req, err,
				      "%s, and kernel.perf_event_paranoid is missing; perhaps the kernel lacks CONFIG_PERF_EVENTS",
				      strerror(-err));
	return err;
}
