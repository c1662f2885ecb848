// SPDX-License-Identifier: GPL-2.0
/*
 * Writing N to /sys/module/burner/parameters/ticks burns N clock ticks in
 * BURN_LOOP. Variants differ only in that name, so they load at like addresses.
 * Writing to "leak" leaks memory.
 */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

static noinline void BURN_LOOP(void)
{
	for (int i = 0; i < 100000; i++)
		barrier();
}

static int set_ticks(const char *text, const struct kernel_param *param)
{
	unsigned int ticks;
	int err = kstrtouint(text, 0, &ticks);

	if (err)
		return err;
	/* Ticks are counted singly: one that the guest slept through gave no sample. */
	while (ticks--) {
		unsigned long now = jiffies;

		while (!time_after(jiffies, now))
			BURN_LOOP();
		cond_resched();
	}
	return 0;
}

static const struct kernel_param_ops ticks_ops = { .set = set_ticks };
module_param_cb(ticks, &ticks_ops, NULL, 0200);

/* Several, since a stale copy of a pointer can hide one from kmemleak. */
static int set_leak(const char *text, const struct kernel_param *param)
{
	for (int i = 0; i < 16; i++) {
		if (!kstrdup(text, GFP_KERNEL))
			return -ENOMEM;
	}
	return 0;
}

static const struct kernel_param_ops leak_ops = { .set = set_leak };
module_param_cb(leak, &leak_ops, NULL, 0200);

MODULE_DESCRIPTION("Burns time in a known function, for perfnet's tests");
MODULE_LICENSE("GPL");
