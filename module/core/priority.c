// SPDX-License-Identifier: GPL-2.0
#include "core/priority.h"

/* A sender that has not run for this long is starved. Its longest sleep is a second. */
#define STARVED_MS	1200

/* The alarm is put off in steps, so that a busy sender seldom pays for it. */
#define STEP_MS		200

/* Under a real-time load, ordinary tasks run once a second, so most looks come late. */
#define LOOK_MS		250
#define LATE_MS		250
#define CALM_MS		5000

static void perfnet_priority_alarm(void *data)
{
	struct perfnet_priority *priority = data;
	u64 now = perfnet_os_now_ms();

	/* The thread may have lost its CPU just before it could lower itself. */
	perfnet_os_set_realtime(priority->thread, false);
	WRITE_ONCE(priority->raised, false);

	if (!READ_ONCE(priority->sampling)) {
		WRITE_ONCE(priority->starved, false);
		return;
	}
	if (!priority->starved && READ_ONCE(priority->paused))
		return;

	if (!priority->starved || now >= priority->next_look + LATE_MS)
		priority->last_late = now;
	WRITE_ONCE(priority->starved, now < priority->last_late + CALM_MS);

	/* The alarm is set even when the load has gone, in case the thread is late to set it. */
	priority->next_look = now + (priority->starved ? LOOK_MS : STARVED_MS);
	perfnet_os_alarm_set(priority->alarm, priority->next_look);
}

int perfnet_priority_init(struct perfnet_priority *priority)
{
	struct perfnet_alarm *alarm = perfnet_os_alarm_new(perfnet_priority_alarm, priority);

	if (IS_ERR(alarm))
		return PTR_ERR(alarm);
	priority->alarm = alarm;
	return 0;
}

void perfnet_priority_exit(struct perfnet_priority *priority)
{
	WRITE_ONCE(priority->sampling, false);
	if (priority->alarm)
		perfnet_os_alarm_free(priority->alarm);
	priority->alarm = NULL;
}

void perfnet_priority_refresh(struct perfnet_priority *priority)
{
	bool raise = priority->sampling && !priority->paused && !READ_ONCE(priority->starved);
	u64 deadline = perfnet_os_now_ms() + STARVED_MS;

	/* The alarm comes first, since the thread may lose its CPU as soon as it is raised. */
	if (raise && priority->deadline < deadline) {
		priority->deadline = deadline + STEP_MS;
		perfnet_os_alarm_set(priority->alarm, priority->deadline);
	}
	if (raise != READ_ONCE(priority->raised)) {
		WRITE_ONCE(priority->raised, raise);
		perfnet_os_set_realtime(priority->thread, raise);
	}
}

void perfnet_priority_set(struct perfnet_priority *priority, struct perfnet_thread *thread,
			  bool sampling)
{
	priority->thread = thread;
	WRITE_ONCE(priority->sampling, sampling);
	WRITE_ONCE(priority->paused, false);
	perfnet_priority_refresh(priority);
}

void perfnet_priority_pause(struct perfnet_priority *priority)
{
	WRITE_ONCE(priority->paused, true);
	perfnet_priority_refresh(priority);
}
