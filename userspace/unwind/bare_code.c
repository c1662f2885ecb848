// SPDX-License-Identifier: GPL-2.0
/*
 * Every program has a little such code, from the linker, the start-up files and the C library.
 * It is known here by its bytes. Other code is stepped by the frame pointer, but only after a
 * prologue that sets one up: elsewhere that register would lead past some callers, or nowhere.
 */
#include "data/layout.h"
#include "unwind/bare_code.h"

#define MOST_PADDING	64
#define MOST_MARKS	4

/* From a signal frame's start to the ip in its struct sigcontext. */
#define X86_64_SIGNAL_IP	168
#define ARM64_SIGNAL_IP		568

#define ARM64_PACIASP		0xd503233f
#define ARM64_RET		0xd65f03c0

enum shape {
	BODY,		/* whatever held before the idiom; the last mark of each */
	LEAF,
	PADDED,		/* a leaf that has moved sp by one unit of alignment */
	PUSHED_FP,
	FRAMED,		/* the last mark of a prologue */
	CLONE,
	SIGNAL,
	OUTERMOST,
};

/* A '.' in ->bytes matches any byte. Each mark gives the shape from its offset on. */
struct idiom {
	const char *bytes;
	size_t len;
	struct {
		int offset;
		enum shape shape;
	} marks[MOST_MARKS];
};

#define IDIOM(bytes, ...)	{ bytes, sizeof(bytes) - 1, { __VA_ARGS__ } }

static const struct idiom x86_64_idioms[] = {
	/* push %rbp; mov %rsp,%rbp, and pop %rbp or leave, then ret */
	IDIOM("\x55\x48\x89\xe5", { 0, LEAF }, { 1, PUSHED_FP }, { 4, FRAMED }),
	IDIOM("\x5d\xc3", { 1, LEAF }, { 2, BODY }),
	IDIOM("\xc9\xc3", { 1, LEAF }, { 2, BODY }),
	/* endbr64, and the instruction after it */
	IDIOM("\xf3\x0f\x1e\xfa", { 0, LEAF }, { 5, BODY }),
	/* _init and _fini */
	IDIOM("\x48\x83\xec\x08\x48\x8b\x05....\x48\x85\xc0\x74\x02\xff\xd0\x48\x83\xc4\x08\xc3",
	      { 0, LEAF }, { 4, PADDED }, { 22, LEAF }, { 23, BODY }),
	IDIOM("\x48\x83\xec\x08\x48\x83\xc4\x08\xc3",
	      { 0, LEAF }, { 4, PADDED }, { 8, LEAF }, { 9, BODY }),
	/* deregister_tm_clones and register_tm_clones, position-independent and not */
	IDIOM("\x48\x8d\x3d....\x48\x8d\x05....\x48\x39\xf8\x74\x15", { 0, LEAF }, { 0x69, BODY }),
	IDIOM("\xb8....\x48\x3d....\x74\x13\xb8", { 0, LEAF }, { 0x61, BODY }),
	/* __do_global_dtors_aux, the same */
	IDIOM("\x80\x3d....\x00\x75\x2b\x55\x48\x83\x3d",
	      { 0, LEAF }, { 10, PUSHED_FP }, { 0x30, LEAF }, { 0x35, BODY }),
	IDIOM("\x80\x3d....\x00\x75\x13\x55\x48\x89\xe5",
	      { 0, LEAF }, { 10, PUSHED_FP }, { 0x1a, LEAF }, { 0x1d, BODY }),
	/* An entry of lld's PLT: jmp; push; jmp */
	IDIOM("\xff\x25....\x68....\xe9", { 0, LEAF }, { 11, PADDED }, { 16, BODY }),
	/* The entry of glibc's ld.so */
	IDIOM("\x48\x89\xe7\xe8....\x49\x89\xc4", { 0, OUTERMOST }, { 0x70, BODY }),
	/* glibc's clone ends its CFI at the system call, since two threads return from that. */
	IDIOM("\x0f\x05\x48\x85\xc0\x7c.\x74\x01\xc3", { 0, CLONE }, { 10, BODY }),
	/* musl's rt_sigreturn */
	IDIOM(".\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", { 0, SIGNAL }, { 11, BODY }),
	{}
};

static const struct idiom i386_idioms[] = {
	IDIOM("\x55\x89\xe5", { 0, LEAF }, { 1, PUSHED_FP }, { 3, FRAMED }),
	IDIOM("\x5d\xc3", { 1, LEAF }, { 2, BODY }),
	IDIOM("\xc9\xc3", { 1, LEAF }, { 2, BODY }),
	IDIOM("\xf3\x0f\x1e\xfb", { 0, LEAF }, { 5, BODY }),
	/* A thunk that gives its caller's address in a register, and the vDSO's use of it */
	IDIOM("\x8b.\x24\xc3", { 0, LEAF }, { 4, BODY }),
	IDIOM("\xe8....\x05....\x55\x89\xe5", { 0, LEAF }, { 11, PUSHED_FP }, { 13, FRAMED }),
	{}
};

static const struct idiom arm64_idioms[] = {
	/* stp x29, x30, [sp, #-N]!, mov x29, sp, and ldp x29, x30, [sp], #N; ret */
	IDIOM("\xfd\x7b.\xa9\xfd\x03\x00\x91", { 0, LEAF }, { 8, FRAMED }),
	IDIOM("\xfd\x03\x00\x91", { 4, FRAMED }),
	IDIOM("\xfd\x7b.\xa8\xc0\x03\x5f\xd6", { 4, LEAF }, { 8, BODY }),
	/* The PLT's head, and an entry: adrp x16; ldr x17; add x16; br x17 */
	IDIOM("\xf0\x7b\xbf\xa9", { 0, LEAF }, { 4, PADDED }, { 20, BODY }),
	IDIOM("....\x11..\xf9\x10..\x91\x20\x02\x1f\xd6", { 0, LEAF }, { 16, BODY }),
	/* rt_sigreturn, in the vDSO or in musl */
	IDIOM("....\x68\x11\x80\xd2\x01\x00\x00\xd4", { 0, SIGNAL }, { 16, BODY }),
	{}
};

static const struct idiom riscv64_idioms[] = {
	/* The vDSO's frames: addi sp, -16; sd s0 and sd ra, in either order; addi s0, sp, 16 */
	IDIOM("\x41\x11\x22\xe0\x06\xe4\x00\x08", { 0, LEAF }, { 2, PADDED }, { 8, FRAMED }),
	IDIOM("\x41\x11\x06\xe4\x22\xe0\x00\x08", { 0, LEAF }, { 2, PADDED }, { 8, FRAMED }),
	/* ld ra; ld s0; perhaps the result; addi sp, 16; ret */
	IDIOM("\xa2\x60\x02\x64\x41\x01\x82\x80", { 4, PADDED }, { 6, LEAF }, { 8, BODY }),
	IDIOM("\xa2\x60\x02\x64..\x41\x01\x82\x80", { 4, PADDED }, { 8, LEAF }, { 10, BODY }),
	/* The PLT's head, and an entry: auipc t3; ld t3; jalr t1, t3; nop */
	IDIOM("\x97...\x33\x03\xc3\x41", { 0, LEAF }, { 32, BODY }),
	IDIOM("\x17...\x03\x3e..\x67\x03\x0e\x00", { 0, LEAF }, { 16, BODY }),
	/* The entry of glibc's ld.so: mv a0, sp; jal; mv s0, a0 */
	IDIOM("\x0a\x85\xef...\x2a\x84", { 0, OUTERMOST }, { 0x30, BODY }),
	{}
};

/* arm_flow.c follows ARM's code. */
static const struct idiom no_idioms[] = { {} };

static const struct idiom *const idioms_by_abi[PERFNET_NR_ABIS] = {
	[PERFNET_ABI_X86_64] = x86_64_idioms,
	[PERFNET_ABI_I386] = i386_idioms,
	[PERFNET_ABI_ARM64] = arm64_idioms,
	[PERFNET_ABI_ARM] = no_idioms,
	[PERFNET_ABI_RISCV64] = riscv64_idioms,
};

static struct perfnet_unwind_rule rule_of_shape(const struct rows *rows, enum shape shape)
{
	bool is_arm64 = rows->abi == PERFNET_ABI_ARM64;
	struct perfnet_unwind_rule rule = rule_of_leaf(rows, 0);

	switch (shape) {
	case LEAF:
		return rule;
	case PADDED:
		return rule_of_leaf(rows, perfnet_abis[rows->abi].link ? 16 : rows_word(rows));
	case PUSHED_FP:
		rule = rule_of_leaf(rows, rows_word(rows));
		rule.kept[0] = -rule.cfa;
		return rule;
	case FRAMED:
		return rule_of_kind(PERFNET_RULE_FRAME);
	case CLONE:
		rule.kind = PERFNET_RULE_BY_REG;
		rule.flags |= PERFNET_RULE_CLONE;
		return rule;
	case SIGNAL:
		rule = rule_of_kind(PERFNET_RULE_SIGNAL);
		rule.cfa = is_arm64 ? ARM64_SIGNAL_IP : X86_64_SIGNAL_IP;
		return rule;
	case OUTERMOST:
		return rule_of_kind(PERFNET_RULE_OUTERMOST);
	default:
		return rule_of_kind(PERFNET_RULE_UNKNOWN);
	}
}

static const struct idiom *idiom_at(const struct rows *rows, const u8 *code, size_t len)
{
	for (const struct idiom *idiom = idioms_by_abi[rows->abi]; idiom->len; idiom++) {
		size_t i = 0;

		while (i < MIN(idiom->len, len) &&
		       (idiom->bytes[i] == '.' || (u8)idiom->bytes[i] == code[i]))
			i++;
		if (i == idiom->len)
			return idiom;
	}
	return NULL;
}

/* Whether it has only the bytes of traps, and of instructions that do nothing. */
static bool is_padding(const struct rows *rows, const u8 *code, size_t len)
{
	static const char x86[] =
		"\x90\xcc\x66\x2e\x0f\x1f\x40\x44\x80\x84\x8d\x26\x74\x76\xb4\xb6";
	static const char *const allowed[PERFNET_NR_ABIS] = {
		[PERFNET_ABI_X86_64] = x86, [PERFNET_ABI_I386] = x86,
		[PERFNET_ABI_ARM64] = "\x1f\x20\x03\xd5", [PERFNET_ABI_ARM] = "",
		[PERFNET_ABI_RISCV64] = "\x01\x13",
	};

	/* strchr() also finds a zero. */
	for (size_t i = 0; i < len; i++) {
		if (i == MOST_PADDING || !strchr(allowed[rows->abi], code[i]))
			return false;
	}
	return true;
}

/* Returns the offset of the last mark. */
static size_t add_idiom(struct rows *rows, const struct idiom *idiom, u64 address, size_t len,
			enum shape *body)
{
	for (int i = 0; ; i++) {
		enum shape shape = idiom->marks[i].shape;
		size_t offset = idiom->marks[i].offset;

		if (shape == FRAMED)
			*body = FRAMED;
		if (offset < len)
			rows_add(rows, address + offset, rule_of_shape(rows, shape ?: *body));
		if (shape == BODY || shape == FRAMED)
			return offset;
	}
}

/* Whether it is a call, or loads, stores or adds in a way that could move sp. */
static bool arm64_needs_frame(u32 instruction)
{
	bool is_call = instruction >> 26 == 0x25 || instruction >> 21 == 0x6b1;
	bool at_sp = (instruction & 0x0a0003e0) == 0x080003e0;
	bool into_sp = (instruction & 0xbf00001f) == 0x9100001f ||
		       (instruction & 0xbfe0001f) == 0x8b20001f;

	return is_call || at_sp || into_sp;
}

/* arm64's vDSO has no CFI, and most of its functions keep their caller in the link register. */
static bool is_arm64_leaf(const u8 *code, size_t len)
{
	bool returns = false;

	for (size_t at = 0; at + sizeof(u32) <= len; at += sizeof(u32)) {
		if (arm64_needs_frame(load_u32(code + at)))
			return false;
		returns |= load_u32(code + at) == ARM64_RET;
	}
	return returns;
}

static void add_functions(struct rows *rows, u64 address, const u8 *code, size_t len)
{
	enum shape body = rows->abi == PERFNET_ABI_ARM64 && is_arm64_leaf(code, len) ? LEAF : BODY;
	size_t quantum = rows_quantum(rows), at = 0;

	rows_add(rows, address, rule_of_shape(rows, body));
	while (at < len) {
		const struct idiom *idiom = idiom_at(rows, code + at, len - at);

		/* An idiom's last mark may cover the start of the next. */
		if (idiom)
			at += MAX(add_idiom(rows, idiom, address + at, len - at, &body) - quantum,
				  idiom->len);
		else
			at += quantum;
	}
}

/* On arm64, a function that signs its return address shows where it starts. */
void bare_code_add(struct rows *rows, u64 address, const u8 *code, size_t len)
{
	size_t start = 0;

	if (is_padding(rows, code, len))
		return;

	for (size_t at = 4; rows->abi == PERFNET_ABI_ARM64 && at + 4 <= len; at += 4) {
		if (load_u32(code + at) == ARM64_PACIASP) {
			add_functions(rows, address + start, code + start, at - start);
			start = at;
		}
	}
	add_functions(rows, address + start, code + start, len - start);
}
