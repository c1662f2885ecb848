// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "lib/stepper.h"
#include "lib/unwind_table.h"

#define BASE	0x7000
#define WORDS	80
#define SAME	PERFNET_KEPT_SAME

static u64 stack[WORDS];

static int peek(const struct perfnet_stepper *stepper, u64 address, u64 *value)
{
	if (address - BASE >= sizeof(stack))
		return PERFNET_END_UNREADABLE;
	*value = stack[(address - BASE) / sizeof(u64)];
	return 0;
}

static struct perfnet_stepper *start(struct kunit *test, enum perfnet_abi_number abi, u64 mask)
{
	struct perfnet_stepper *stepper = kunit_kzalloc(test, sizeof(*stepper), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, stepper);
	memset(stack, 0, sizeof(stack));
	perfnet_stepper_init(stepper, abi, 0x100, BASE, U32_MAX, mask);
	return stepper;
}

static void saved_register_gives_a_later_cfa(struct kunit *test)
{
	const struct perfnet_unwind_rule saves_bx = { PERFNET_RULE_BY_SP, .cfa = 16, .ra = -8,
						      .kept = { SAME, -16 } };
	const struct perfnet_unwind_rule by_bx = {
		PERFNET_RULE_BY_REG, .reg = 1, .cfa = 32, .ra = -8, .kept = { SAME, SAME },
	};
	struct perfnet_stepper *stepper = start(test, PERFNET_ABI_X86_64, U64_MAX);

	stack[0] = BASE + 64;
	stack[1] = 0x201;
	stack[11] = 0x301;
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &saves_bx, peek), 0);
	KUNIT_EXPECT_EQ(test, stepper->at.ip, 0x200);
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &by_bx, peek), 0);
	KUNIT_EXPECT_EQ(test, stepper->at.ip, 0x300);
	KUNIT_EXPECT_EQ(test, stepper->at.sp, BASE + 96);
}

static void link_register_serves_only_the_first_frame_and_loses_its_signature(struct kunit *test)
{
	const struct perfnet_unwind_rule leaf = { PERFNET_RULE_BY_REG, PERFNET_RULE_RA_IN_REG, 31,
						  .ra = 30, .kept = { SAME, SAME } };
	struct perfnet_stepper *stepper = start(test, PERFNET_ABI_ARM64, BIT_ULL(48) - 1);

	stepper->regs[30] = 0x007f000000000204;
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &leaf, peek), 0);
	KUNIT_EXPECT_EQ(test, stepper->at.ip, 0x203);
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &leaf, peek), PERFNET_END_NO_RULE);
}

static void frame_record_leaves_sp_vague_on_arm64(struct kunit *test)
{
	const struct perfnet_unwind_rule frame = { PERFNET_RULE_FRAME };
	const struct perfnet_unwind_rule has_record = { PERFNET_RULE_BY_SP, .cfa = 48, .ra = -40,
							.kept = { -48, SAME } };
	struct perfnet_stepper *stepper = start(test, PERFNET_ABI_ARM64, U64_MAX);

	stepper->regs[29] = BASE;
	stack[0] = BASE + 80;
	stack[1] = 0x204;
	stack[3] = 0xbad;
	stack[11] = 0x304;
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &frame, peek), 0);
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &has_record, peek), 0);
	KUNIT_EXPECT_EQ(test, stepper->at.ip, 0x303);
	KUNIT_EXPECT_EQ(test, stepper->at.sp, BASE + 128);
}

static void frame_pointer_below_the_stack_is_not_followed(struct kunit *test)
{
	const struct perfnet_unwind_rule frame = { PERFNET_RULE_FRAME };
	struct perfnet_stepper *stepper = start(test, PERFNET_ABI_X86_64, U64_MAX);

	stepper->at.sp = BASE + 16;
	stepper->regs[6] = BASE;
	KUNIT_EXPECT_EQ(test, perfnet_stepper_step(stepper, &frame, peek), PERFNET_END_NO_RULE);
}

static void row_with_no_such_rule_is_unknown(struct kunit *test)
{
	struct perfnet_uniform_table one = PERFNET_UNIFORM_TABLE(FRAME);

	KUNIT_EXPECT_TRUE(test, perfnet_table_is_whole(&one.table, PERFNET_TABLE_SIZE(1, 1)));
	KUNIT_EXPECT_PTR_EQ(test, perfnet_table_rule(&one.table, 5), &one.rule);
	one.number = 1;
	KUNIT_EXPECT_EQ(test, perfnet_table_rule(&one.table, 5)->kind, PERFNET_RULE_UNKNOWN);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(saved_register_gives_a_later_cfa),
	KUNIT_CASE(link_register_serves_only_the_first_frame_and_loses_its_signature),
	KUNIT_CASE(frame_record_leaves_sp_vague_on_arm64),
	KUNIT_CASE(frame_pointer_below_the_stack_is_not_followed),
	KUNIT_CASE(row_with_no_such_rule_is_unknown),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_stepper", .test_cases = cases };

kunit_test_suite(suite);
