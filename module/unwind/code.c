// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/vmalloc.h>

#include "core/account.h"
#include "unwind/code.h"

#define MOST_CODES	65536
#define MOST_ASKED	16

/* Tables only save bytes, so they leave this much for held files, which names depend on. */
#define SPARE_BYTES	SZ_1M

static const struct perfnet_uniform_table by_frames = PERFNET_UNIFORM_TABLE(FRAME);
static const struct perfnet_uniform_table by_nothing = PERFNET_UNIFORM_TABLE(UNKNOWN);

struct perfnet_code perfnet_generated_code = { &by_frames.table, PERFNET_CODE_DONE };
struct perfnet_code perfnet_unknown_code = { &by_nothing.table, PERFNET_CODE_DONE };

bool perfnet_unwind_charge(int cost, u64 *charged, u64 bytes)
{
	struct perfnet_request unanswered = {};

	if (perfnet_account_charge(cost, bytes + SPARE_BYTES, &unanswered))
		return false;
	perfnet_account_refund(cost, SPARE_BYTES);
	*charged += bytes;
	return true;
}

void perfnet_codes_init(struct perfnet_codes *codes, struct perfnet_waker *waker)
{
	mutex_init(&codes->lock);
	INIT_LIST_HEAD(&codes->asked);
	codes->waker = waker;
}

static bool perfnet_code_is_awaited(const struct perfnet_code *code)
{
	return code->state == PERFNET_CODE_ASKED || code->state == PERFNET_CODE_LOADING;
}

static void perfnet_code_move(struct perfnet_codes *codes, struct perfnet_code *code,
			      enum perfnet_code_state state)
{
	unsigned int others;

	mutex_lock(&codes->lock);
	others = codes->nr_awaited - perfnet_code_is_awaited(code);
	if (code->state == PERFNET_CODE_ASKED) {
		list_del(&code->asked);
		WRITE_ONCE(codes->nr_asked, codes->nr_asked - 1);
		if (code->place.file)
			fput(code->place.file);
	}
	if (state == PERFNET_CODE_ASKED) {
		list_add_tail(&code->asked, &codes->asked);
		WRITE_ONCE(codes->nr_asked, codes->nr_asked + 1);
	}
	WRITE_ONCE(code->state, state);
	WRITE_ONCE(codes->nr_awaited, others + perfnet_code_is_awaited(code));
	mutex_unlock(&codes->lock);
}

void perfnet_codes_clear(struct perfnet_codes *codes)
{
	struct perfnet_code *code;
	u32 i;

	perfnet_array_for_each(&codes->by_number, i, code) {
		perfnet_code_move(codes, code, PERFNET_CODE_DONE);
		kvfree(code->bytes);
		kfree(code);
		cond_resched();
	}
	perfnet_array_free(&codes->by_number);
	perfnet_account_refund(PERFNET_COST_UNWINDING, codes->for_entries);
	perfnet_account_refund(PERFNET_COST_TABLES, codes->for_tables);
}

static struct perfnet_code *perfnet_codes_add(struct perfnet_codes *codes,
					      const struct perfnet_code_key *key)
{
	struct perfnet_code *code;

	if (codes->by_number.len == MOST_CODES ||
	    !perfnet_unwind_charge(PERFNET_COST_UNWINDING, &codes->for_entries,
				   roundup_pow_of_two(sizeof(*code))))
		return NULL;

	code = kzalloc(sizeof(*code), GFP_KERNEL | __GFP_NOWARN);
	if (!code || perfnet_array_add(&codes->by_number, code)) {
		kfree(code);
		return NULL;
	}
	code->key = *key;
	code->number = codes->by_number.len - 1;
	hash_add(codes->by_key, &code->node, key->inode);
	return code;
}

struct perfnet_code *perfnet_codes_get(struct perfnet_codes *codes,
				       const struct perfnet_code_key *key)
{
	struct perfnet_code *code;

	mutex_lock(&codes->lock);
	hash_for_each_possible(codes->by_key, code, node, key->inode) {
		if (!memcmp(&code->key, key, sizeof(*key)))
			break;
	}
	code = code ?: perfnet_codes_add(codes, key);
	mutex_unlock(&codes->lock);
	return code;
}

void perfnet_codes_ask(struct perfnet_codes *codes, struct perfnet_code *code,
		       const struct perfnet_code_place *place)
{
	if (READ_ONCE(codes->nr_asked) < MOST_ASKED) {
		code->place = *place;
		perfnet_code_move(codes, code, PERFNET_CODE_ASKED);
		perfnet_os_wake(codes->waker, PERFNET_WAKEUP_STATE);
	} else if (place->file) {
		fput(place->file);
	}
}

static void perfnet_code_publish(struct perfnet_codes *codes, struct perfnet_code *code,
				 const struct perfnet_unwind_table *table)
{
	/* Pairs with the acquire in perfnet_walk_find_rule(). */
	smp_store_release(&code->table, table);
	perfnet_code_move(codes, code, PERFNET_CODE_DONE);
}

/* A file stays in the reply until a TABLE answers it, so the request may be repeated. */
int perfnet_codes_serve_wanted(struct perfnet_codes *codes, perfnet_describe_fn *describe,
			       struct perfnet_request *req)
{
	struct perfnet_code *code, *asked[MOST_ASKED];
	int i, count = 0;

	mutex_lock(&codes->lock);
	list_for_each_entry(code, &codes->asked, asked)
		asked[count++] = code;
	mutex_unlock(&codes->lock);

	for (i = 0; i < count; i++) {
		if (describe(asked[i], &req->out) == -ENOEXEC)
			perfnet_code_publish(codes, asked[i], &by_frames.table);
	}
	return 0;
}

/* kvmalloc() would round a large table up to a power of two. */
static int perfnet_code_make_room(struct perfnet_codes *codes, struct perfnet_code *code, u32 size,
				  struct perfnet_request *req)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	u64 cost = size > PAGE_SIZE ? PAGE_ALIGN(size) : roundup_pow_of_two(size);

	if (perfnet_unwind_charge(PERFNET_COST_TABLES, &codes->for_tables, cost)) {
		code->bytes = size > PAGE_SIZE ? __vmalloc(size, gfp) : kmalloc(size, gfp);
		if (!code->bytes)
			perfnet_account_settle(PERFNET_COST_TABLES, &codes->for_tables,
					       codes->for_tables - cost);
	}
	code->size = size;
	perfnet_code_move(codes, code, code->bytes ? PERFNET_CODE_LOADING : PERFNET_CODE_DONE);
	if (!code->bytes)
		return perfnet_refuse(req, -ENOMEM, "the target has no memory left for it");
	return 0;
}

static int perfnet_code_take_piece(struct perfnet_codes *codes, struct perfnet_code *code,
				   u32 size, u32 offset, struct perfnet_request *req)
{
	size_t len = req->in.left;

	if (size != code->size || offset > code->received || len > size - offset)
		return perfnet_request_malformed(req);

	memcpy(code->bytes + offset, perfnet_take(&req->in, len), len);
	code->received = max_t(u32, code->received, offset + len);
	if (code->received < size)
		return 0;

	/* No handler has seen the bytes yet, and nothing changes them once it is DONE. */
	if (!perfnet_table_is_whole((void *)code->bytes, size)) {
		perfnet_code_move(codes, code, PERFNET_CODE_DONE);
		return perfnet_request_malformed(req);
	}
	perfnet_code_publish(codes, code, (void *)code->bytes);
	return 0;
}

int perfnet_codes_serve_table(struct perfnet_codes *codes, struct perfnet_request *req)
{
	struct perfnet_table_piece piece;
	struct perfnet_code *code;
	bool is_asked;
	int err = 0;
	u32 size;

	if (!perfnet_get(&req->in, &piece, sizeof(piece)) || piece.reserved)
		return perfnet_request_malformed(req);

	mutex_lock(&codes->lock);
	code = perfnet_array_get(&codes->by_number, le32_to_cpu(piece.number));
	is_asked = code && code->state == PERFNET_CODE_ASKED;
	mutex_unlock(&codes->lock);

	size = le32_to_cpu(piece.size);
	if (!code)
		return perfnet_refuse(req, -EBADF, "no such table is wanted");
	if (size > PERFNET_LARGEST_TABLE)
		return perfnet_refuse(req, -E2BIG, "a table's limit is %d rows",
				      PERFNET_UNWIND_MAX_ROWS);

	if (is_asked && size)
		err = perfnet_code_make_room(codes, code, size, req);
	else if (is_asked)
		perfnet_code_move(codes, code, PERFNET_CODE_NEW);

	/* In any other state, the request is a repeated one. */
	if (READ_ONCE(code->state) == PERFNET_CODE_LOADING)
		err = perfnet_code_take_piece(codes, code, size, le32_to_cpu(piece.offset), req);
	return err;
}
