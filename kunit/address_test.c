// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "lib/address.h"

static void expect_address(struct kunit *test, const char *text, const char *expected)
{
	struct perfnet_address address;

	KUNIT_ASSERT_EQ(test, perfnet_address_parse(text, false, &address), 0);
	KUNIT_EXPECT_STREQ(test, address.name, expected);
}

static void port_defaults_to_7373(struct kunit *test)
{
	expect_address(test, "192.0.2.1", "192.0.2.1:7373");
	expect_address(test, "[2001:db8::1]", "[2001:db8::1]:7373");
}

static void port_can_be_given(struct kunit *test)
{
	expect_address(test, "192.0.2.1:65535", "192.0.2.1:65535");
	expect_address(test, "[::1]:1", "[::1]:1");
}

static void anything_else_is_refused(struct kunit *test)
{
	static const char *const bad[] = {
		"",	    "host",	 "1.2.3",      "1.2.3.4.5",	"1.2.3.256",
		"1.2.3.4:", "1.2.3.4:0", "1.2.3.4:+1", "1.2.3.4:65536", "1.2.3.4:1x",
		"1.2.3.4 ", "::1",	 "[::1",       "[::1]x",	"[]",
		"[::g]",    "1.2.3.4x",	 "[::1%eth0]",
	};
	struct perfnet_address address;
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_NE_MSG(test, perfnet_address_parse(bad[i], false, &address), 0,
				    "%s", bad[i]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(port_defaults_to_7373),
	KUNIT_CASE(port_can_be_given),
	KUNIT_CASE(anything_else_is_refused),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_address", .test_cases = cases };

kunit_test_suite(suite);
