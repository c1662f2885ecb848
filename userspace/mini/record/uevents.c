// SPDX-License-Identifier: GPL-2.0
#include <linux/netlink.h>
#include <sys/socket.h>

#include "mini/base/textfile.h"
#include "mini/record/uevents.h"

#define KERNEL_GROUP	1
#define AT_ONCE		256
#define CHECK_MS		900

#define CPU_ONLINE	"online@/devices/system/cpu/cpu"

int uevents_open(void)
{
	const struct sockaddr_nl group = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&group, sizeof(group)))
		drop_fd(&fd);
	return fd;
}

/* A message starts with "ACTION@PATH". A false one costs only work: all is looked up again. */
void uevents_read(int fd, struct changes *changes)
{
	for (int i = 0; i < AT_ONCE; i++) {
		char text[128] = "";

		if (recv(fd, text, sizeof(text) - 1, 0) < 0) {
			/* Some were dropped, and may have said anything. */
			if (errno == ENOBUFS) {
				*changes = (struct changes) { .modules = true, .cpus = true };
				cpus_read(&changes->came_up, "online");
			}
			return;
		}

		changes->modules |= !!strstr(text, "@/module/");
		changes->cpus |= !!strstr(text, "@/devices/system/cpu/");
		if (!strncmp(text, CPU_ONLINE, strlen(CPU_ONLINE))) {
			u32 cpu = strtoul(text + strlen(CPU_ONLINE), NULL, 10) % PERFNET_MAX_CPUS;

			setbit(changes->came_up.bits, cpu);
		}
	}
}

/* Both signs are needed: a suspend that fails takes no time, and hibernation has no counter. */
void suspends_check(struct suspends *suspends, struct changes *changes)
{
	u64 now = perfnet_os_now_ms(), count, time;

	if (now < suspends->next_check)
		return;

	time = perfnet_os_clock_ns(CLOCK_BOOTTIME) / NS_PER_MS - now;
	count = file_number("/sys/power/suspend_stats/success") +
		file_number("/sys/power/suspend_stats/fail");
	if (suspends->next_check &&
	    (count != suspends->count || time > suspends->time + CHECK_MS)) {
		changes->cpus = true;
		cpus_read(&changes->came_up, "online");
	}
	*suspends = (struct suspends) { now + CHECK_MS, count, time };
}
