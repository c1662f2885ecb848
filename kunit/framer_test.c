// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "lib/framer.h"

static size_t feed(struct perfnet_framer *framer, const void *bytes, size_t len)
{
	size_t room_len;
	void *room = perfnet_framer_room(framer, &room_len);

	if (!room)
		return 0;
	len = min(len, room_len);
	memcpy(room, bytes, len);
	framer->bytes.len += len;
	return len;
}

static void frames_survive_any_split(struct kunit *test)
{
	struct perfnet_framer framer = { .sealed = true };
	struct perfnet_buffer wire = {};
	struct perfnet_incoming frame;
	struct rnd_state random;
	size_t fed = 0;
	u16 n;

	prandom_seed_state(&random, 7373);
	for (n = 0; n < 200; n++) {
		struct perfnet_frame header = { cpu_to_le32(n * 41), cpu_to_le16(n) };
		size_t rest = n * 41 + sizeof(struct perfnet_seal);

		perfnet_put(&wire, &header, sizeof(header));
		KUNIT_ASSERT_NOT_NULL(test, perfnet_reserve(&wire, rest));
		memset(wire.data + wire.len, n, rest);
		wire.len += rest;
	}

	for (n = 0; fed < wire.len;) {
		fed += feed(&framer, wire.data + fed,
			    min_t(size_t, wire.len - fed, prandom_u32_state(&random) % 3000));
		for (; perfnet_framer_peek(&framer, &frame) == 1; n++) {
			KUNIT_EXPECT_EQ(test, frame.type, n);
			KUNIT_EXPECT_EQ(test, frame.payload.left, n * 41);
			KUNIT_EXPECT_NULL(test,
					  memchr_inv(frame.payload.next, n, frame.payload.left));
			perfnet_framer_skip(&framer, &frame);
		}
	}
	KUNIT_EXPECT_EQ(test, n, 200);
	perfnet_buffer_free(&framer.bytes);
	perfnet_buffer_free(&wire);
}

static void oversized_frame_is_refused_by_its_header(struct kunit *test)
{
	struct perfnet_frame header = { .len = cpu_to_le32(PERFNET_MAX_REQUEST + 1) };
	struct perfnet_framer framer = {};
	struct perfnet_incoming frame;

	feed(&framer, &header, sizeof(header));
	KUNIT_EXPECT_EQ(test, perfnet_framer_peek(&framer, &frame), -EMSGSIZE);
	perfnet_buffer_free(&framer.bytes);
}

static void reader_failure_is_sticky(struct kunit *test)
{
	struct perfnet_reader in = { .next = (const u8 *)"ab\0cdef", .left = 7 };

	KUNIT_EXPECT_STREQ(test, perfnet_get_text(&in), "ab");
	KUNIT_EXPECT_STREQ(test, perfnet_get_text(&in), "");
	KUNIT_EXPECT_EQ(test, perfnet_get_le32(&in), 0);
	KUNIT_EXPECT_TRUE(test, in.failed);
}

static void hello_must_be_from_the_other_role(struct kunit *test)
{
	struct perfnet_hello hello = { .magic = PERFNET_MAGIC, .version = cpu_to_le16(9) };

	KUNIT_EXPECT_EQ(test, perfnet_hello_check(&hello, false), 0);
	KUNIT_EXPECT_EQ(test, perfnet_hello_check(&hello, true), -EPROTO);
	hello.magic[0] = 'P';
	KUNIT_EXPECT_EQ(test, perfnet_hello_check(&hello, false), -EPROTO);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(frames_survive_any_split),
	KUNIT_CASE(oversized_frame_is_refused_by_its_header),
	KUNIT_CASE(reader_failure_is_sticky),
	KUNIT_CASE(hello_must_be_from_the_other_role),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_framer", .test_cases = cases };

kunit_test_suite(suite);
