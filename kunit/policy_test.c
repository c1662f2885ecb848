// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "core/policy.h"

static void only_listed_metadata_is_served(struct kunit *test)
{
	static const char *const refused[] = {
		"", "/etc/shadow", "proc/kcore", "proc/1/environ", "proc/cpuinfo/", "proc/cpuinfoo",
		"tracing/trace_pipe", "tracing/events/../../format", "tracing/events//x/format",
		"tracing/events/./x/format", "sys/bus/event_source/devices/cpu/device/config",
		"sys/bus/event_source/devices/cpu/events/..",
	};
	int i;

	KUNIT_EXPECT_TRUE(test, perfnet_may_read("tracing/events/sched/sched_switch/format"));
	KUNIT_EXPECT_TRUE(test, perfnet_may_list("tracing/events/sched"));
	KUNIT_EXPECT_FALSE(test, perfnet_may_list("tracing/events/.."));
	for (i = 0; i < ARRAY_SIZE(refused); i++)
		KUNIT_EXPECT_FALSE_MSG(test, perfnet_may_read(refused[i]), "%s", refused[i]);
}

static int check_attr(const void *bytes, u32 size)
{
	struct perfnet_request req = { .in = { .next = bytes, .left = size } };
	struct perf_event_attr attr;

	return perfnet_get_attr(&req, size, &attr);
}

static void unknown_attr_bits_are_refused(struct kunit *test)
{
	struct {
		struct perf_event_attr attr;
		u64 future;
	} wire = { .attr = { .mmap2 = 1, .precise_ip = 2 } };

	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire)), 0);
	KUNIT_EXPECT_EQ(test, check_attr(&wire, 8), -EBADMSG);
	wire.future = 1;
	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire)), -E2BIG);
	wire.attr.sigtrap = 1;
	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire.attr)), -EPERM);
	wire.attr = (struct perf_event_attr) { .remove_on_exec = 1 };
	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire.attr)), -EPERM);
	wire.attr = (struct perf_event_attr) { .read_format = PERF_FORMAT_LOST << 1 };
	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire.attr)), -EPERM);
	wire.attr = (struct perf_event_attr) { .sig_data = 1 };
	KUNIT_EXPECT_EQ(test, check_attr(&wire, sizeof(wire.attr)), -EPERM);
}

static void probe_cannot_add_a_line(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, perfnet_probe_is_plain("icmp_rcv", "icmp_rcv len=+112(%di):u32"));
	KUNIT_EXPECT_FALSE(test, perfnet_probe_is_plain("a", "f\n-:theirs"));
	KUNIT_EXPECT_FALSE(test, perfnet_probe_is_plain("a/b", "f"));
	KUNIT_EXPECT_FALSE(test, perfnet_probe_is_plain("", "f"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_listed_metadata_is_served),
	KUNIT_CASE(unknown_attr_bits_are_refused),
	KUNIT_CASE(probe_cannot_add_a_line),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_policy", .test_cases = cases };

kunit_test_suite(suite);
