// SPDX-License-Identifier: GPL-2.0
/* The format is that of the Exception Handling ABI for the Arm Architecture. */
#include "data/layout.h"
#include "symbols/elf.h"
#include "unwind/arm_decode.h"
#include "unwind/exidx.h"

#define ENTRY_SIZE	8
#define CANNOT_UNWIND	1
#define COMPACT		0x80000000
#define FINISH		0xb0
#define MOST_OPCODES	32

struct exidx {
	Elf *elf;
	u32 next;		/* the address of the first entry that is not in force yet */
	struct perfnet_reader entries;		/* from that one on */
	struct perfnet_unwind_rule rule;	/* of the one before */
};

/* A virtual sp, as a register plus an offset, and where it has found each register. */
struct unwinding {
	u8 base;
	int offset;
	u16 popped;
	int at[ARM_NR_REGS];
};

static struct perfnet_reader reader_at(Elf *elf, u64 address)
{
	size_t size;
	const u8 *file = (const u8 *)elf_rawfile(elf, &size);
	u64 offset;

	if (!file || !elf_offset_of(elf, address, &offset) || offset > size)
		return (struct perfnet_reader) {};
	return (struct perfnet_reader) { file + offset, size - offset, false };
}

static u32 relative_to(u32 address, u32 word)
{
	return address + ((int32_t)(word << 1) >> 1);
}

/* Opcodes start at a word's highest byte. The first word says how many more words follow. */
static size_t read_opcodes(const struct exidx *exidx, u32 address, u32 word, u8 *opcodes)
{
	struct perfnet_reader in = {};
	size_t count = 0, more = 0;
	int bytes = 3;

	if (!(word & COMPACT)) {
		in = reader_at(exidx->elf, relative_to(address, word));
		word = perfnet_get_le32(&in);
	}
	if (!(word & COMPACT)) {
		word = perfnet_get_le32(&in);
		more = word >> 24;
	} else if (word >> 24 & 0xf) {
		more = word >> 16 & 0xff;
		bytes = 2;
	}

	for (; count + 4 <= MOST_OPCODES; bytes = 4) {
		while (bytes--)
			opcodes[count++] = word >> 8 * bytes;
		if (!more--)
			return in.failed ? 0 : count;
		word = perfnet_get_le32(&in);
	}
	return 0;
}

static bool pop(struct unwinding *state, u16 mask)
{
	for (int reg = 0; reg < ARM_NR_REGS; reg++) {
		if (mask & 1 << reg) {
			state->at[reg] = state->offset;
			state->offset += 4;
		}
	}
	state->popped |= mask;
	return mask && !(mask & (1 << ARM_SP | 1 << ARM_PC));
}

static u8 next_byte(struct perfnet_reader *in)
{
	u8 byte = 0;

	perfnet_get(in, &byte, 1);
	return byte;
}

static bool add_long_offset(struct unwinding *state, struct perfnet_reader *in)
{
	u8 byte = 0x80;

	state->offset += 0x204;
	for (int shift = 2; byte & 0x80 && shift < 23; shift += 7) {
		byte = next_byte(in);
		state->offset += (byte & 0x7f) << shift;
	}
	return !(byte & 0x80);
}

static bool run_opcode(struct unwinding *state, u8 op, struct perfnet_reader *in)
{
	if (op < 0x80) {
		state->offset += (op & 0x40 ? -4 : 4) * ((op & 0x3f) + 1);
	} else if (op < 0x90) {
		return pop(state, ((op & 0xf) << 8 | next_byte(in)) << 4);
	} else if (op < 0xa0) {
		state->base = op & 0xf;
		state->offset = 0;
		return !state->popped;
	} else if (op < 0xb0) {
		return pop(state, ((2 << (op & 7)) - 1) << 4 | (op & 8 ? 1 << ARM_LR : 0));
	} else if (op == 0xb1) {
		return pop(state, next_byte(in) & 0xf);
	} else if (op == 0xb2) {
		return add_long_offset(state, in);
	} else if (op == 0xb3 || op == 0xc8 || op == 0xc9) {
		state->offset += 8 * ((next_byte(in) & 0xf) + 1) + (op == 0xb3 ? 4 : 0);
	} else if (op >> 3 == 0xb8 >> 3 || op >> 3 == 0xd0 >> 3) {
		state->offset += 8 * ((op & 7) + 1) + (op < 0xc0 ? 4 : 0);
	} else {
		return false;
	}
	return true;
}

static struct perfnet_unwind_rule read_rule(const struct exidx *exidx, u32 address, u32 word)
{
	struct perfnet_unwind_rule rule = { PERFNET_RULE_BY_REG, PERFNET_RULE_AT_CALLS, .reg = 0 };
	struct unwinding state = { .base = ARM_SP };
	u8 opcodes[MOST_OPCODES], op;
	struct perfnet_reader in = { opcodes, 0, false };

	if (word != CANNOT_UNWIND)
		in.left = read_opcodes(exidx, address, word, opcodes);
	while (in.left && (op = next_byte(&in)) != FINISH) {
		if (!run_opcode(&state, op, &in) || in.failed)
			return rule_of_kind(PERFNET_RULE_UNKNOWN);
	}
	if (!(state.popped & 1 << ARM_LR))
		return rule_of_kind(PERFNET_RULE_UNKNOWN);

	rule.reg = state.base;
	rule.cfa = state.offset;
	rule.ra = state.at[ARM_LR] - state.offset;
	for (int i = 0; i < PERFNET_NR_KEPT; i++) {
		u8 reg = perfnet_abis[PERFNET_ABI_ARM].kept[i];

		if (state.popped & 1 << reg)
			rule.kept[i] = state.at[reg] - state.offset;
	}
	return rule;
}

struct exidx *exidx_new(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		struct exidx exidx = { .elf = elf, .next = segment.p_vaddr };

		if (segment.p_type != PT_ARM_EXIDX)
			continue;
		exidx.entries = reader_at(elf, segment.p_vaddr);
		exidx.entries.left = MIN(exidx.entries.left, segment.p_filesz);
		return g_memdup2(&exidx, sizeof(exidx));
	}
	return NULL;
}

void exidx_free(struct exidx *exidx)
{
	g_free(exidx);
}

/* An entry holds up to the next. So the last is not used, since nothing bounds it. */
bool exidx_rule_at(struct exidx *exidx, u64 address, struct perfnet_unwind_rule *rule)
{
	struct perfnet_reader *in = &exidx->entries;

	while (in->left >= ENTRY_SIZE && relative_to(exidx->next, load_u32(in->next)) <= address) {
		exidx->rule = read_rule(exidx, exidx->next + 4, load_u32(in->next + 4));
		exidx->next += ENTRY_SIZE;
		perfnet_take(in, ENTRY_SIZE);
	}
	*rule = exidx->rule;
	return rule->kind && in->left >= ENTRY_SIZE;
}
