// SPDX-License-Identifier: GPL-2.0
#include <linux/netlink.h>
#include <sys/socket.h>

#include "mini/files.h"
#include "mini/record/uevents.h"

#define KERNEL_GROUP	1
#define AT_ONCE		256
#define LOOK_MS		900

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

/* A suspend that fails has no time asleep, and hibernation is not counted. */
void sleeps_look(struct sleeps *sleeps, struct changes *changes)
{
	u64 now = now_ms(), count, time;

	if (now < sleeps->next_look)
		return;

	time = clock_ns(CLOCK_BOOTTIME) / NS_PER_MS - now;
	count = file_number("/sys/power/suspend_stats/success") +
		file_number("/sys/power/suspend_stats/fail");
	if (sleeps->next_look && (count != sleeps->count || time > sleeps->time + LOOK_MS)) {
		changes->cpus = true;
		cpus_read(&changes->came_up, "online");
	}
	*sleeps = (struct sleeps) { now + LOOK_MS, count, time };
}
