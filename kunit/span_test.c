// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/sizes.h>

#include "core/span.h"

static void ack_stays_within_what_was_sent(struct kunit *test)
{
	struct perfnet_span span = { .acked = 64, .sent = 128, .head = 256, .size = 4096 };

	KUNIT_EXPECT_EQ(test, perfnet_span_ack(&span, 136), -ERANGE);
	KUNIT_EXPECT_EQ(test, perfnet_span_ack(&span, 56), -ERANGE);
	KUNIT_EXPECT_EQ(test, perfnet_span_ack(&span, 100), -ERANGE);
	KUNIT_EXPECT_EQ(test, span.acked, 64);
	KUNIT_EXPECT_EQ(test, perfnet_span_ack(&span, 128), 0);
	KUNIT_EXPECT_EQ(test, span.acked, 128);
}

static void scribbled_head_is_ignored(struct kunit *test)
{
	struct perfnet_span span = { .acked = 64, .sent = 128, .head = 256, .size = 4096 };

	perfnet_span_advance(&span, 248);
	perfnet_span_advance(&span, 64 + 4096 + 8);
	perfnet_span_advance(&span, 301);
	KUNIT_EXPECT_EQ(test, span.head, 256);
	perfnet_span_advance(&span, 64 + 4096);
	KUNIT_EXPECT_EQ(test, span.head, 64 + 4096);
}

static void head_of_32_bits_wraps(struct kunit *test)
{
	const u64 near = SZ_4G - 64;
	struct perfnet_span span = { .acked = near, .sent = near, .head = near, .size = 4096 };

	perfnet_span_advance(&span, 128);
	KUNIT_EXPECT_EQ(test, span.head, SZ_4G + 128);
	perfnet_span_advance(&span, near);
	KUNIT_EXPECT_EQ(test, span.head, SZ_4G + 128);
}

static void run_stops_at_the_end_of_the_ring(struct kunit *test)
{
	const struct perfnet_span span = { .size = 4096 };

	KUNIT_EXPECT_EQ(test, perfnet_span_run(&span, 3 * 4096 - 8, 100), 8);
	KUNIT_EXPECT_EQ(test, perfnet_span_run(&span, 3 * 4096, 4096), 4096);
	KUNIT_EXPECT_EQ(test, perfnet_span_run(&span, -16ULL, 100), 16);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ack_stays_within_what_was_sent),
	KUNIT_CASE(scribbled_head_is_ignored),
	KUNIT_CASE(head_of_32_bits_wraps),
	KUNIT_CASE(run_stops_at_the_end_of_the_ring),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_span", .test_cases = cases };

kunit_test_suite(suite);
