// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "lib/text.h"

#define HALF	"00112233445566778899aabbccddeeff"

static bool parse(const char *text, u8 *key)
{
	return perfnet_parse_key(text, strlen(text), key);
}

static void key_is_read_as_editors_save_it(struct kunit *test)
{
	u8 clean[PERFNET_KEY_SIZE], key[PERFNET_KEY_SIZE];

	KUNIT_ASSERT_TRUE(test, parse(HALF HALF, clean));
	KUNIT_EXPECT_EQ(test, clean[10], 0xaa);
	KUNIT_ASSERT_TRUE(test,
			  parse("\xef\xbb\xbf" HALF "00112233445566778899AABBCCDDEEFF\r\n\r\n",
				key));
	KUNIT_EXPECT_EQ(test, memcmp(clean, key, sizeof(key)), 0);
}

static void key_of_another_length_is_refused(struct kunit *test)
{
	u8 key[PERFNET_KEY_SIZE];

	KUNIT_EXPECT_FALSE(test, parse(HALF, key));
	KUNIT_EXPECT_FALSE(test, parse(HALF HALF "0", key));
	KUNIT_EXPECT_FALSE(test, parse("0x" HALF HALF, key));
}

static void printable_text_is_told_at_any_place_and_length(struct kunit *test)
{
	char text[20];
	int len, at, byte;

	for (len = 1; len <= sizeof(text); len++) {
		for (at = 0; at < len; at++) {
			for (byte = 0; byte < 256; byte++) {
				memset(text, at % 2 ? ' ' : '~', sizeof(text));
				text[at] = byte;
				KUNIT_ASSERT_EQ(test, perfnet_is_printable(text, len),
						byte >= ' ' && byte <= '~');
			}
		}
	}
}

static void control_characters_are_escaped(struct kunit *test)
{
	static const char text[] = "a\n\033\xc2\x9b\xc3\xa9";
	char out[32];

	perfnet_escape(out, sizeof(out), text, strlen(text));
	KUNIT_EXPECT_STREQ(test, out, "a\\x0a\\x1b\\xc2\\x9b\xc3\xa9");
	KUNIT_EXPECT_EQ(test, perfnet_escape(out, 5, text, strlen(text)), 1);
}

static long uid_of(const char *passwd, const char *name)
{
	u32 uid;

	return perfnet_find_user(passwd, strlen(passwd), name, &uid) ? (long)uid : -1;
}

static void user_is_found_by_the_whole_name(struct kunit *test)
{
	const char *passwd = "# note\r\nanna:x:7:1::/:\r\n\nann:x:4000000000:1::/:\nbob::0:";

	KUNIT_EXPECT_EQ(test, uid_of(passwd, "ann"), 4000000000L);
	KUNIT_EXPECT_EQ(test, uid_of(passwd, "anna"), 7);
	KUNIT_EXPECT_EQ(test, uid_of(passwd, "bob"), 0);
	KUNIT_EXPECT_EQ(test, uid_of(passwd, "an"), -1);
	KUNIT_EXPECT_EQ(test, uid_of("", "ann"), -1);
}

static void user_with_a_damaged_uid_is_not_found(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, uid_of("ann:x:12", "ann"), -1);
	KUNIT_EXPECT_EQ(test, uid_of("ann:x::1:", "ann"), -1);
	KUNIT_EXPECT_EQ(test, uid_of("ann:x:1a:1:", "ann"), -1);
	KUNIT_EXPECT_EQ(test, uid_of("ann:x:4294967296:1:", "ann"), -1);
	KUNIT_EXPECT_EQ(test, uid_of("ann\n:x:5:", "ann"), -1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(key_is_read_as_editors_save_it),
	KUNIT_CASE(key_of_another_length_is_refused),
	KUNIT_CASE(printable_text_is_told_at_any_place_and_length),
	KUNIT_CASE(control_characters_are_escaped),
	KUNIT_CASE(user_is_found_by_the_whole_name),
	KUNIT_CASE(user_with_a_damaged_uid_is_not_found),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_text", .test_cases = cases };

kunit_test_suite(suite);
