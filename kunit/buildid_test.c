// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/elf.h>

#include "lib/buildid.h"

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Nhdr other;
	char other_body[8];
	Elf64_Nhdr note;
	char name[4];
	u8 id[8];
};

static const struct image good = {
	.header = {
		.e_ident = ELFMAG "\2",
		.e_type = ET_DYN,
		.e_phoff = offsetof(struct image, segment),
		.e_phnum = 1,
	},
	.segment = { .p_type = PT_NOTE, .p_offset = offsetof(struct image, other), .p_filesz = 44 },
	.other = { .n_namesz = 3, .n_descsz = 1, .n_type = 3 },
	.note = { .n_namesz = 4, .n_descsz = 8, .n_type = 3 },
	.name = "GNU",
	.id = { 1, 2, 3, 4, 5, 6, 7, 8 },
};

static long read_image(void *image, void *to, size_t len, u64 offset)
{
	if (offset >= sizeof(good))
		return 0;
	len = min_t(u64, len, sizeof(good) - offset);
	memcpy(to, image + offset, len);
	return len;
}

static void id_is_found_after_another_note(struct kunit *test)
{
	struct image image = good;
	struct perfnet_build_id id;

	KUNIT_ASSERT_EQ(test, perfnet_elf_build_id(read_image, &image, &id), 0);
	KUNIT_EXPECT_EQ(test, id.size, 8);
	KUNIT_EXPECT_EQ(test, memcmp(id.bytes, good.id, 8), 0);
}

static void lying_sizes_give_no_id(struct kunit *test)
{
	struct image images[] = { good, good, good, good };
	struct perfnet_build_id id;
	int i;

	images[0].other.n_namesz = U32_MAX;
	images[1].note.n_descsz = 20;
	images[2].segment.p_offset = U64_MAX;
	images[3].header.e_phoff = U64_MAX - 8;
	for (i = 0; i < ARRAY_SIZE(images); i++) {
		KUNIT_EXPECT_EQ(test, perfnet_elf_build_id(read_image, &images[i], &id), 0);
		KUNIT_EXPECT_EQ(test, id.size, 0);
	}
}

static void core_file_is_not_a_program(struct kunit *test)
{
	struct image image = good;
	struct perfnet_build_id id;

	image.header.e_type = ET_CORE;
	KUNIT_EXPECT_EQ(test, perfnet_elf_build_id(read_image, &image, &id), -ENOEXEC);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(id_is_found_after_another_note),
	KUNIT_CASE(lying_sizes_give_no_id),
	KUNIT_CASE(core_file_is_not_a_program),
	{}
};

static struct kunit_suite suite = { .name = "perfnet_buildid", .test_cases = cases };

kunit_test_suite(suite);
