// SPDX-License-Identifier: GPL-2.0
/* The core's alarms. Each has a thread, which sleeps until the alarm goes off. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "mini/base/base.h"

struct perfnet_alarm {
	struct perfnet_thread *thread;
	int timer;
	int closing;		/* an eventfd */
	void (*fn)(void *data);
	void *data;
};

static void alarm_main(void *data)
{
	const struct perfnet_alarm *alarm = data;
	struct pollfd fds[] = { { alarm->closing, POLLIN, 0 }, { alarm->timer, POLLIN, 0 } };
	u64 count;

	/* The program may have been started with a real-time priority. */
	perfnet_os_set_realtime(alarm->thread, false);
	while (!fds[0].revents) {
		if (read(alarm->timer, &count, sizeof(count)) > 0)
			alarm->fn(alarm->data);
		poll(fds, ARRAY_SIZE(fds), -1);
	}
}

struct perfnet_alarm *perfnet_os_alarm_new(void (*fn)(void *data), void *data)
{
	struct perfnet_alarm *alarm = malloc(sizeof(*alarm));
	int err;

	if (!alarm)
		return ERR_PTR(-ENOMEM);

	*alarm = (struct perfnet_alarm) { .fn = fn, .data = data };
	alarm->timer = or_errno(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	alarm->closing = or_errno(eventfd(0, EFD_CLOEXEC));
	err = MIN(alarm->timer, 0) ?: MIN(alarm->closing, 0) ?:
	      perfnet_os_thread_start(&alarm->thread, alarm_main, alarm, "perfnet-alarm");
	if (err) {
		perfnet_os_alarm_free(alarm);
		return ERR_PTR(err);
	}
	return alarm;
}

void perfnet_os_alarm_set(struct perfnet_alarm *alarm, u64 when)
{
	const struct itimerspec time = { .it_value = { when / 1000, when % 1000 * NS_PER_MS } };

	timerfd_settime(alarm->timer, TFD_TIMER_ABSTIME, &time, NULL);
}

void perfnet_os_alarm_free(struct perfnet_alarm *alarm)
{
	if (alarm->thread) {
		eventfd_write(alarm->closing, 1);
		perfnet_os_thread_join(alarm->thread);
	}
	drop_fd(&alarm->timer);
	drop_fd(&alarm->closing);
	free(alarm);
}
