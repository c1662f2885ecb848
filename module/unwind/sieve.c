// SPDX-License-Identifier: GPL-2.0
/*
 * A step reads only return addresses and pointers into the stack, which are a small part of
 * it. With the other words left out, a dump can reach far up and still be short.
 */
#include <linux/uaccess.h>

#include "compat/older.h"
#include "compat/user_stack.h"
#include "unwind/sieve.h"

/* Nothing is mapped below this, unless root has allowed it. */
#define LOWEST_CODE	SZ_32K

struct perfnet_sieve {
	u64 sp, code_mask;
	u64 heap, heap_size;
	const struct perfnet_index *index;
};

static __always_inline bool perfnet_sieve_keeps(const struct perfnet_sieve *sieve, u64 word)
{
	u64 code = word & sieve->code_mask;

	if (word - sieve->sp <= PERFNET_DUMP_SPAN)
		return true;
	if (code < LOWEST_CODE || code >= TASK_SIZE_MAX || code - sieve->heap < sieve->heap_size)
		return false;
	return !sieve->index || perfnet_index_map_at(sieve->index, code - 1);
}

/* copy_from_user() checks its buffer, which can take a lock. */
static __always_inline bool perfnet_read_group(u64 *words, unsigned long address, u8 word_size)
{
	unsigned int i;

	if (!user_read_access_begin((const void __user *)address, PERFNET_DUMP_GROUP * word_size))
		return false;
	if (word_size == sizeof(long)) {
		for (i = 0; i < PERFNET_DUMP_GROUP; i++)
			unsafe_get_user(words[i], (const unsigned long __user *)address + i, fault);
	} else {
		for (i = 0; i < PERFNET_DUMP_GROUP; i++)
			unsafe_get_user(words[i], (const u32 __user *)address + i, fault);
	}
	user_read_access_end();
	return true;
fault:
	user_read_access_end();
	return false;
}

/* Returns the group's end, or NULL if it cannot be read. Being aligned, it lies in one page. */
static notrace u64 *perfnet_dump_group(const struct perfnet_sieve *sieve, u8 word_size,
				       unsigned long address, u64 *to)
{
	u64 words[PERFNET_DUMP_GROUP], present = 0, *next = to + 1, i;

	if (!perfnet_read_group(words, address, word_size))
		return NULL;

	/* If the address has wrapped round from a wild sp, all its words count as below that. */
	i = sieve->sp > address ? ((unsigned long)sieve->sp - address) / word_size : 0;
	for (; i < PERFNET_DUMP_GROUP; i++) {
		if (perfnet_sieve_keeps(sieve, words[i])) {
			present |= BIT_ULL(i);
			*next++ = words[i];
		}
	}
	*to = present;
	return next;
}

notrace u64 *perfnet_dump_write(const struct perfnet_stepper *stepper,
				const struct perfnet_index *index, u64 *to, const u64 *limit)
{
	const struct mm_struct *mm = current->mm;
	const struct perfnet_sieve sieve = {
		stepper->at.sp, stepper->code_mask, mm->start_brk,
		READ_ONCE(mm->brk) - mm->start_brk, index,
	};
	unsigned long size = PERFNET_DUMP_GROUP * stepper->word, done;
	unsigned long start = round_down(stepper->at.sp, size);
	struct perfnet_dump *dump = (void *)to;
	unsigned long known = stepper->known;
	bool has_read = false;
	unsigned int reg;

	*dump = (struct perfnet_dump) {
		stepper->at.ip, stepper->at.sp, stepper->known, stepper->abi - perfnet_abis,
		stepper->flags, PERFNET_END_NO_ROOM,
	};
	to = (u64 *)(dump + 1);
	for_each_set_bit(reg, &known, PERFNET_NR_REGS)
		*to++ = stepper->regs[reg];

	for (done = 0; done < PERFNET_DUMP_SPAN && limit - to > PERFNET_DUMP_GROUP; done += size) {
		u64 *next = NULL;

		/* A new frame's lowest pages have not been touched yet. Each is tried only once. */
		if (has_read || !done || PAGE_ALIGNED(start + done))
			next = perfnet_dump_group(&sieve, stepper->word, start + done, to);
		if (!next && !has_read) {
			*to++ = 0;
			continue;
		}
		has_read = true;
		to = next ?: to;
		/* Above its first frame, the main thread's stack has only arguments. */
		if (!next || mm->start_stack - (start + done) < size ||
		    perfnet_thread_pointer_32() - (start + done) < size) {
			dump->end = PERFNET_END_UNREADABLE;
			break;
		}
	}
	return to;
}
