/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that sampled processes execute, and their unwind tables. A file is known by its
 * inode's numbers, and is kept open only while the host is being told about it. Entries and
 * tables last until the recording ends, so a handler needs no reference to either.
 *
 *	NEW -> ASKED -> LOADING -> DONE
 *
 * Only the indexer moves a file on from NEW, when a sample has needed it. Only the session's
 * thread makes the other moves, so it reads files and allocates tables with no lock held.
 */
#ifndef PERFNET_UNWIND_CODE_H
#define PERFNET_UNWIND_CODE_H

#include <linux/hashtable.h>

#include "core/array.h"
#include "core/os.h"
#include "lib/unwind_table.h"

/* It has no padding. An inode of 0 stands for the vDSO of processes with that word size. */
struct perfnet_code_key {
	u64 inode, size, ctime;
	u32 device, generation;
};

enum perfnet_code_state {
	PERFNET_CODE_NEW,
	PERFNET_CODE_ASKED,
	PERFNET_CODE_LOADING,
	PERFNET_CODE_DONE,		/* with no table, if there was no memory for it */
};

/* One map of a file, by which the host can find it. */
struct perfnet_code_place {
	struct file *file;		/* a reference, or NULL for the vDSO */
	u32 pid;
	u64 start, len, pgoff;
};

struct perfnet_code {
	/* A handler reads these two, and sets the third. */
	const struct perfnet_unwind_table *table;
	enum perfnet_code_state state;
	bool needed;

	struct perfnet_code_key key;
	struct hlist_node node;
	u32 number;
	struct list_head asked;		/* these two while it is ASKED */
	struct perfnet_code_place place;
	u8 *bytes;			/* of its table */
	u32 size, received;
};

struct perfnet_codes {
	struct mutex lock;		/* for the lists and counts, and for moves */
	DECLARE_HASHTABLE(by_key, 8);
	struct perfnet_array by_number;
	struct list_head asked;
	unsigned int nr_asked;
	unsigned int nr_awaited;	/* those and the LOADING ones */
	u64 for_entries, for_tables;	/* as charged */
	struct perfnet_waker *waker;
};

/* For code that is in no file: a JIT's, and what the kernel puts into a process. */
extern struct perfnet_code perfnet_generated_code, perfnet_unknown_code;

/* Adds @bytes to *@charged, if that leaves the rest of the recording some memory. */
bool perfnet_unwind_charge(int cost, u64 *charged, u64 bytes);

void perfnet_codes_init(struct perfnet_codes *codes, struct perfnet_waker *waker);
void perfnet_codes_clear(struct perfnet_codes *codes);

/* Adds an entry if there is none. NULL if there is no memory for it. */
struct perfnet_code *perfnet_codes_get(struct perfnet_codes *codes,
				       const struct perfnet_code_key *key);

/* For NEW @code. Takes over @place's reference. If too many wait, a later sample asks again. */
void perfnet_codes_ask(struct perfnet_codes *codes, struct perfnet_code *code,
		       const struct perfnet_code_place *place);

/* Appends @code's entry of a WANTED reply. -ENOEXEC says that the file is a JIT's. */
typedef int perfnet_describe_fn(const struct perfnet_code *code, struct perfnet_buffer *out);

int perfnet_codes_serve_wanted(struct perfnet_codes *codes, perfnet_describe_fn *describe,
			       struct perfnet_request *req);
int perfnet_codes_serve_table(struct perfnet_codes *codes, struct perfnet_request *req);

#endif
