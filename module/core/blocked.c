// SPDX-License-Identifier: GPL-2.0
#include "core/blocked.h"
#include "core/os.h"

/* Rings and acks wait while a piece is made. */
#define PIECE_SIZE	(240 << 10)
#define PIECE_MS	20

/* A lower word is neither a return address nor a pointer into the stack. */
#define LOWEST_POINTER	(32 << 10)

#define LARGEST_GROUP	((1 + PERFNET_DUMP_GROUP) * sizeof(u64))

static void perfnet_blocked_put_group(const struct perfnet_blocked_task *task, u32 offset,
				      struct perfnet_buffer *out)
{
	u8 word_size = perfnet_abis[task->dump.abi].word;
	u64 address = perfnet_blocked_stack_start(&task->dump) + offset;
	u64 words[1 + PERFNET_DUMP_GROUP] = {};
	unsigned int i, count = 1;

	for (i = 0; i < PERFNET_DUMP_GROUP; i++, offset += word_size, address += word_size) {
		u64 word = 0;

		memcpy(&word, (const u8 *)task->stack + offset, word_size);
		if (word >= LOWEST_POINTER && address >= task->dump.sp) {
			words[0] |= 1ULL << i;
			words[count++] = word;
		}
	}
	perfnet_put(out, words, count * sizeof(u64));
}

static void perfnet_blocked_put_dump(struct perfnet_blocked_task *task, struct perfnet_buffer *out)
{
	u32 group = PERFNET_DUMP_GROUP * perfnet_abis[task->dump.abi].word, offset, reg;
	size_t start = out->len;

	perfnet_put(out, &task->dump, sizeof(task->dump));
	for (reg = 0; reg < PERFNET_NR_REGS; reg++) {
		if (task->dump.regs & 1U << reg)
			perfnet_put(out, &task->regs[reg], sizeof(u64));
	}
	for (offset = 0; offset + group <= task->len &&
	     out->len - start + LARGEST_GROUP <= PERFNET_BLOCKED_MAX_DUMP; offset += group)
		perfnet_blocked_put_group(task, offset, out);

	task->dump.end = offset == task->len && offset < sizeof(task->stack) ?
			 PERFNET_END_UNREADABLE : PERFNET_END_NO_ROOM;
	if (!out->error)
		memcpy(out->data + start, &task->dump, sizeof(task->dump));
}

static void perfnet_blocked_put_task(struct perfnet_request *req, u32 tid,
				     struct perfnet_blocked_task *task)
{
	struct perfnet_blocked blocked = { .tid = cpu_to_le32(tid) };
	struct perfnet_buffer *out = &req->out, kernel_stack = {};
	size_t start = out->len;

	memset(task, 0, offsetof(struct perfnet_blocked_task, stack));
	perfnet_os.look_at_task(tid, task, &kernel_stack, req);

	perfnet_put(out, &blocked, sizeof(blocked));
	if (task->dump.ip)
		perfnet_blocked_put_dump(task, out);
	blocked.state = task->state ?: 'X';
	blocked.dump_size = cpu_to_le32(out->len - start - sizeof(blocked));
	if (!out->error)
		memcpy(out->data + start, &blocked, sizeof(blocked));

	perfnet_put_text(&kernel_stack, "");
	perfnet_put_text(out, kernel_stack.error ? "" : (const char *)kernel_stack.data);
	perfnet_buffer_free(&kernel_stack);
}

int perfnet_serve_blocked(struct perfnet_request *req)
{
	u64 deadline = perfnet_os_now_ms() + PIECE_MS;
	struct perfnet_blocked_task *task;
	struct perfnet_value time;

	if (!perfnet_os.look_at_task)
		return perfnet_refuse(req, -EOPNOTSUPP, "the target cannot look at blocked tasks");
	if (!req->in.left || req->in.left % sizeof(u32))
		return perfnet_request_malformed(req);

	task = perfnet_alloc(sizeof(*task));
	if (!task)
		return -ENOMEM;

	/* The reply starts with its time, which is known only at the end. */
	perfnet_put_le64(&req->out, 0);
	do {
		perfnet_blocked_put_task(req, perfnet_get_le32(&req->in), task);
		cond_resched();
	} while (req->in.left && !req->out.error && req->out.len < PIECE_SIZE &&
		 perfnet_os_now_ms() <= deadline);
	perfnet_free(task);

	time.value = cpu_to_le64(perfnet_os_recording_time(req->rec, false));
	if (!req->out.error)
		memcpy(req->out.data, &time, sizeof(time));
	return 0;
}
