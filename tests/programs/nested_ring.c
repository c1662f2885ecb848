// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: nested_ring SEED forward|backward RECORDS
 * Runs the module's ring protocol with the CPU's trap flag set. After any instruction of a
 * writer, an inner writer may run, and so may the reader. The seed decides when, so a run
 * can be repeated. It prints what happened, and aborts if a property fails.
 */
#include <assert.h>
#include <signal.h>

#include "core/nested_ring.h"

#define SIZE		128
#define MOST_WORDS	6
#define LEVELS		4	/* task, softirq, interrupt, NMI */
#define TRAP_FLAG	0x100

static u64 memory[SIZE / 8];
static struct perfnet_nested_ring ring = {
	.data = (u8 *)memory, .mask = SIZE - 1, .watermark = SIZE / 2, .wake_at = SIZE / 2,
};

static bool backward;
static unsigned int level;
static struct {
	u64 begun, written, lost, read, next;
} levels[LEVELS];
static u64 seen_head, read_to, nested, deepest;

/* Whether a record asks for a wake-up, and none has come since it was published. */
static u64 hurried_to, woken_to;

static void set_trap_flag(bool on)
{
	u64 flags = __builtin_ia32_readeflags_u64();

	__builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~TRAP_FLAG);
}

static u64 *word_at(u64 position)
{
	return &memory[position % SIZE / 8];
}

/* Every word of a record is the same. */
static u64 word_of(u64 number, u64 writer, u64 words)
{
	return number << 16 | writer << 8 | words;
}

/* Returns the record's size. */
static u64 check_record(u64 position)
{
	u64 first = *word_at(position), words = first & 0xff;

	assert(words && words <= MOST_WORDS);
	for (u64 i = 1; i < words; i++)
		assert(*word_at(position + 8 * i) == first);
	return 8 * words;
}

/* As the sender, it sees only the published head. What it acks it wipes. */
static void read_some(bool all)
{
	u64 head = ring.control.data_head;

	while (read_to != head && (all || random() % 3)) {
		u64 word = *word_at(read_to), size = check_record(read_to), writer = word >> 8 & 0xff;

		assert(word >> 16 >= levels[writer].next && size <= head - read_to);
		levels[writer].next = (word >> 16) + 1;
		levels[writer].read++;
		for (; size; size -= 8, read_to += 8)
			*word_at(read_to) = 0;
	}
	ring.control.data_tail = read_to;
}

/* As a snapshot, which is taken when no writer runs. The oldest record may be cut. */
static void read_snapshot(void)
{
	u64 head = ring.control.data_head, left = MIN(-head, SIZE);

	while (left && 8 * (*word_at(head) & 0xff) <= left) {
		u64 size = check_record(head);

		head += size;
		left -= size;
	}
	assert(left < 8ULL * MOST_WORDS);
}

static void write_record(void)
{
	u64 words = 1 + random() % MOST_WORDS, word = word_of(levels[level].begun++, level, words);
	bool outermost = !ring.nest && random() % 2, hurry = !(random() % 8), wake;
	unsigned int depth = 0;
	u64 end;
	u8 *to;

	set_trap_flag(true);
	if (outermost)
		perfnet_nested_enter_outermost(&ring);
	else
		depth = perfnet_nested_enter(&ring);
	to = backward ? perfnet_nested_reserve_backward(&ring, 8 * words) :
			perfnet_nested_reserve(&ring, 8 * words);
	for (u64 i = 0; to && i < words; i++)
		WRITE_ONCE(*word_at(to - ring.data + 8 * i), word);
	end = READ_ONCE(ring.reserved);
	hurry = hurry && to;
	if (hurry)
		perfnet_nested_hurry(&ring);
	wake = perfnet_nested_leave(&ring, depth);
	set_trap_flag(false);

	levels[level].written += !!to;
	levels[level].lost += !to;
	nested += depth > 0;
	deepest = MAX(deepest, depth);
	hurried_to = hurry ? MAX(hurried_to, end) : hurried_to;
	woken_to = wake ? ring.control.data_head : woken_to;
}

static void after_an_instruction(int signal __attribute((unused)))
{
	u64 head = ring.control.data_head, moved = backward ? seen_head - head : head - seen_head;

	assert(moved <= SIZE);
	seen_head = head;
	if (!backward && !(random() % 90))
		read_some(false);
	if (level < LEVELS - 1 && !(random() % 110)) {
		level++;
		write_record();
		level--;
	}
}

int main(int argc, char **argv)
{
	const struct sigaction action = { .sa_handler = after_an_instruction, .sa_flags = SA_NODEFER };
	u64 written = 0, lost = 0;

	assert(argc == 4);
	srandom(atoi(argv[1]));
	backward = !strcmp(argv[2], "backward");
	sigaction(SIGTRAP, &action, NULL);

	for (int left = atoi(argv[3]); left; left--) {
		write_record();
		assert(!ring.nest && ring.control.data_head == ring.reserved);
		if (backward)
			read_snapshot();
		else
			assert(woken_to >= hurried_to && ring.reserved - woken_to < SIZE / 2);
	}

	if (!backward)
		read_some(true);
	for (int i = 0; i < LEVELS; i++) {
		assert(backward || levels[i].read == levels[i].written);
		written += levels[i].written;
		lost += levels[i].lost;
	}
	printf("written %lu lost %lu nested %lu deepest %lu\n", written, lost, nested, deepest);
	return 0;
}
