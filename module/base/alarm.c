// SPDX-License-Identifier: GPL-2.0
#include "base/alarm.h"
#include "core/os.h"

struct perfnet_alarm {
	struct delayed_work work;
	void (*fn)(void *data);
	void *data;
};

struct workqueue_struct *perfnet_wq;

int perfnet_wq_init(void)
{
	/* A kworker keeps showing this name after rmmod, and must not pass for a thread of ours. */
	perfnet_wq = alloc_workqueue("alarms", WQ_UNBOUND, 0);
	return perfnet_wq ? 0 : -ENOMEM;
}

void perfnet_wq_exit(void)
{
	destroy_workqueue(perfnet_wq);
}

static void perfnet_alarm_work(struct work_struct *work)
{
	struct perfnet_alarm *alarm = container_of(work, struct perfnet_alarm, work.work);

	alarm->fn(alarm->data);
}

struct perfnet_alarm *perfnet_os_alarm_new(void (*fn)(void *data), void *data)
{
	struct perfnet_alarm *alarm = kzalloc(sizeof(*alarm), GFP_KERNEL);

	if (!alarm)
		return ERR_PTR(-ENOMEM);

	alarm->fn = fn;
	alarm->data = data;
	INIT_DELAYED_WORK(&alarm->work, perfnet_alarm_work);
	return alarm;
}

void perfnet_os_alarm_set(struct perfnet_alarm *alarm, u64 when)
{
	u64 now = perfnet_os_now_ms();

	mod_delayed_work(perfnet_wq, &alarm->work, msecs_to_jiffies(max(when, now) - now));
}

void perfnet_os_alarm_free(struct perfnet_alarm *alarm)
{
	cancel_delayed_work_sync(&alarm->work);
	kfree(alarm);
}
