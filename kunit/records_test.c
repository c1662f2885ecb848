// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "lib/records.h"

static void names_are_ended_and_padded(struct kunit *test)
{
	const struct perfnet_comm_record comm = { .header.type = PERF_RECORD_COMM };
	char name[18] = {};
	size_t len;

	for (len = 0; len < sizeof(name) - 1; name[len++] = 'x') {
		struct perfnet_buffer out = {};

		perfnet_put_record(&out, &comm, sizeof(comm), name);
		KUNIT_ASSERT_EQ(test, out.len, sizeof(comm) + ALIGN(len + 1, 8));
		KUNIT_EXPECT_EQ(test, ((struct perf_event_header *)out.data)->size, out.len);
		KUNIT_EXPECT_STREQ(test, (char *)out.data + sizeof(comm), name);
		KUNIT_EXPECT_NULL(test, memchr_inv(out.data + sizeof(comm) + len, 0,
						   out.len - sizeof(comm) - len));
		perfnet_buffer_free(&out);
	}
}

static void thread_is_forked_from_its_leader(struct kunit *test)
{
	struct perfnet_buffer out = {};
	struct perfnet_fork_record *fork;

	perfnet_put_task(&out, 10, 11, 1, 0, "worker");
	fork = (void *)out.data;
	KUNIT_ASSERT_NOT_NULL(test, fork);
	KUNIT_EXPECT_EQ(test, fork->ppid, 10);
	KUNIT_EXPECT_EQ(test, fork->ptid, 10);
	KUNIT_EXPECT_EQ(test, fork->header.misc, PERF_RECORD_MISC_FORK_EXEC);
	perfnet_buffer_free(&out);
}

static void mmap2_has_the_kernels_layout(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, sizeof(struct perfnet_mmap2_record), 72);
	KUNIT_EXPECT_EQ(test, offsetof(struct perfnet_mmap2_record, id.bytes), 44);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(names_are_ended_and_padded),
	KUNIT_CASE(thread_is_forked_from_its_leader),
	KUNIT_CASE(mmap2_has_the_kernels_layout),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_records", .test_cases = cases };

kunit_test_suite(suite);
