// SPDX-License-Identifier: GPL-2.0
#include "unwind/sigreturn.h"

/* From a signal frame's start to the ip in its struct sigcontext. */
#define ARM_IP		92
#define ARM_RT_IP	220
#define RISCV64_IP	304

#define ARM_NOP		"\x00\xf0\x20\xe3"
#define THUMB_NOP	"\x00\xbf"
#define RISCV64_NOP	"\x01\x00"

#define TRAMPOLINE(abi, ip, bytes, nop)	{ abi, ip, bytes nop, sizeof(bytes) - 1, sizeof(nop) - 1 }

/*
 * Each loads the number of sigreturn or rt_sigreturn, and makes the call. A task in that call has
 * its ip at the next instruction. So a nop there counts as part of it.
 */
static const struct {
	enum perfnet_abi_number abi;
	int ip;
	const char *bytes;
	size_t size;
	size_t nop_size;
} trampolines[] = {
	TRAMPOLINE(PERFNET_ABI_ARM, ARM_IP, "\x77\x70\xa0\xe3\x00\x00\x00\xef", ARM_NOP),
	TRAMPOLINE(PERFNET_ABI_ARM, ARM_RT_IP, "\xad\x70\xa0\xe3\x00\x00\x00\xef", ARM_NOP),
	TRAMPOLINE(PERFNET_ABI_ARM, ARM_IP, "\x4f\xf0\x77\x07\x00\xdf", THUMB_NOP),
	TRAMPOLINE(PERFNET_ABI_ARM, ARM_RT_IP, "\x4f\xf0\xad\x07\x00\xdf", THUMB_NOP),
	TRAMPOLINE(PERFNET_ABI_RISCV64, RISCV64_IP, "\x93\x08\xb0\x08\x73\x00\x00\x00",
		   RISCV64_NOP),
};

static bool starts_with(const u8 *code, size_t len, const char *bytes, size_t size)
{
	return size <= len && !memcmp(code, bytes, size);
}

size_t sigreturn_find(const struct rows *rows, const u8 *code, size_t len, size_t *size,
		      struct perfnet_unwind_rule *rule)
{
	for (size_t at = 0; perfnet_abis[rows->abi].link && at < len; at += rows_quantum(rows)) {
		for (size_t i = 0; i < G_N_ELEMENTS(trampolines); i++) {
			size_t with_nop = trampolines[i].size + trampolines[i].nop_size;

			*size = trampolines[i].size;
			if (trampolines[i].abi != rows->abi ||
			    !starts_with(code + at, len - at, trampolines[i].bytes, *size))
				continue;
			if (starts_with(code + at, len - at, trampolines[i].bytes, with_nop))
				*size = with_nop;
			*rule = rule_of_kind(PERFNET_RULE_SIGNAL);
			rule->cfa = trampolines[i].ip;
			return at;
		}
	}
	return len;
}
