// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "core/nested_ring.h"

#define SIZE	256

/* No byte is written, so the ring needs no memory. */
static struct perfnet_nested_ring *new_ring(struct kunit *test, u64 start)
{
	struct perfnet_nested_ring *ring = kunit_kzalloc(test, sizeof(*ring), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ring);
	ring->data = (u8 *)ring;
	ring->mask = SIZE - 1;
	ring->watermark = SIZE / 2;
	ring->wake_at = start + ring->watermark;
	ring->reserved = start;
	ring->control.data_head = start;
	ring->control.data_tail = start;
	return ring;
}

/* The offset that was reserved, or -1. */
static long reserve(struct perfnet_nested_ring *ring, u64 size)
{
	u8 *to = perfnet_nested_reserve(ring, size);

	return to ? to - ring->data : -1;
}

static long reserve_backward(struct perfnet_nested_ring *ring, u64 size)
{
	u8 *to = perfnet_nested_reserve_backward(ring, size);

	return to ? to - ring->data : -1;
}

/* Returns whether the sender is woken. */
static bool write(struct perfnet_nested_ring *ring, u64 size)
{
	unsigned int depth = perfnet_nested_enter(ring);

	reserve(ring, size);
	return perfnet_nested_leave(ring, depth);
}

static void only_the_outermost_writer_publishes(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, 0);
	unsigned int depth;

	for (depth = 0; depth < 4; depth++) {
		KUNIT_EXPECT_EQ(test, perfnet_nested_enter(ring), depth);
		KUNIT_EXPECT_EQ(test, reserve(ring, 16), 16 * depth);
	}
	while (depth--) {
		KUNIT_EXPECT_EQ(test, ring->control.data_head, 0);
		perfnet_nested_leave(ring, depth);
	}
	KUNIT_EXPECT_EQ(test, ring->control.data_head, 64);
	KUNIT_EXPECT_EQ(test, ring->nest, 0);
}

static void full_ring_refuses_until_the_ack(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, 0);

	KUNIT_EXPECT_EQ(test, reserve(ring, SIZE + 8), -1);
	KUNIT_EXPECT_EQ(test, reserve(ring, SIZE - 8), 0);
	KUNIT_EXPECT_EQ(test, reserve(ring, 16), -1);
	KUNIT_EXPECT_EQ(test, reserve(ring, 8), SIZE - 8);
	KUNIT_EXPECT_EQ(test, reserve(ring, 8), -1);
	ring->control.data_tail = 16;
	KUNIT_EXPECT_EQ(test, reserve(ring, 24), -1);
	KUNIT_EXPECT_EQ(test, reserve(ring, 16), 0);
}

static void record_may_cross_the_end(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, (1ULL << 32) - 8);

	KUNIT_EXPECT_EQ(test, reserve(ring, 24), SIZE - 8);
	KUNIT_EXPECT_EQ(test, reserve(ring, 8), 16);
	KUNIT_EXPECT_EQ(test, ring->reserved, (1ULL << 32) + 24);
}

static void backward_ring_overwrites_only_what_is_finished(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, 0);

	perfnet_nested_enter(ring);
	KUNIT_EXPECT_EQ(test, reserve_backward(ring, 200), SIZE - 200);
	KUNIT_EXPECT_EQ(test, reserve_backward(ring, 64), -1);
	perfnet_nested_leave(ring, 0);
	KUNIT_EXPECT_EQ(test, ring->control.data_head, -200ULL);
	KUNIT_EXPECT_EQ(test, reserve_backward(ring, 64), SIZE - 8);
}

static void every_watermark_wakes_the_sender_once(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, 0);

	KUNIT_EXPECT_FALSE(test, write(ring, SIZE / 2 - 8));
	KUNIT_EXPECT_TRUE(test, write(ring, 8));
	KUNIT_EXPECT_FALSE(test, write(ring, 8));
}

static void inner_writer_leaves_its_wakeup_to_the_outermost(struct kunit *test)
{
	struct perfnet_nested_ring *ring = new_ring(test, 0);

	perfnet_nested_enter_outermost(ring);
	perfnet_nested_hurry(ring);
	KUNIT_EXPECT_FALSE(test, write(ring, 8));
	KUNIT_EXPECT_TRUE(test, perfnet_nested_leave(ring, 0));
	KUNIT_EXPECT_FALSE(test, write(ring, 8));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_the_outermost_writer_publishes),
	KUNIT_CASE(full_ring_refuses_until_the_ack),
	KUNIT_CASE(record_may_cross_the_end),
	KUNIT_CASE(backward_ring_overwrites_only_what_is_finished),
	KUNIT_CASE(every_watermark_wakes_the_sender_once),
	KUNIT_CASE(inner_writer_leaves_its_wakeup_to_the_outermost),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_nested_ring", .test_cases = cases };

kunit_test_suite(suite);
