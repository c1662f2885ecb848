/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel and its modules. The kernel's symbols are cached under an id made
 * from its build-id and its address in this boot, and each module's under an
 * id made from its symbols, so one entry never has to stand for two layouts.
 */
#ifndef PERFNET_SYMBOLS_KERNEL_H
#define PERFNET_SYMBOLS_KERNEL_H

#include "symbols/build_id.h"
#include "symbols/ksymbols.h"

struct kernel {
	struct target *target;
	bool fetching;
	struct perfnet_build_id id;
	u64 text_size;		/* 0 without its symbols */
	char *trouble;		/* why its symbols could not be fetched */
	char *ref_symbol;		/* the symbol by which perf learns where the kernel lies */
	u64 ref_address;
	struct ksymbols ksymbols;
	bool is_listed;
	GHashTable *modules;	/* by serial */
	GHashTable *names;	/* the ids of the builds that have had each module's name */
	u64 epoch;		/* the target's count of module changes, at the last listing */
};

/* Fetches kallsyms unless they are cached. */
struct kernel *kernel_new(struct target *target, bool fetching, GError **error);
void kernel_free(struct kernel *kernel);

/*
 * In a recording that fetches no symbols, perf 7 would use the host's own if it found the reference
 * symbol among the host's functions. So this makes a variable the reference symbol, which only
 * --vmlinux has.
 */
bool kernel_hide_host_symbols(struct kernel *kernel, GError **error);

/* Counts @samples at @address. @samples is 0 for an address in a call chain or a branch. */
static inline void kernel_touch(struct kernel *kernel, u64 address, u64 time, u32 samples)
{
	if (address - kernel->target->text >= kernel->text_size && kernel->fetching)
		ksymbols_touch(&kernel->ksymbols, address, time, samples);
}

/* A 32-bit kernel has whole units of 256 MiB, and ARM puts its modules just below them. */
static inline bool kernel_has_address(const struct kernel *kernel, u64 address)
{
	if (kernel->target->word == sizeof(u64))
		return address >> 63;
	return address >= (kernel->target->text & 0xf0000000) - (16 << 20);
}

bool kernel_is_stale(const struct kernel *kernel);

/* Appends records for the modules that came or went, and for generated code. */
bool kernel_update(struct kernel *kernel, GByteArray *out, u64 sample_type, u64 event_id,
		   GError **error);

/* The id and the address of a module that is loaded. False if there is none of that name. */
bool kernel_find_module(const struct kernel *kernel, const char *name, struct perfnet_build_id *id,
			u64 *start);

/* Appends the maps that perf.data starts with, at time 0. */
void kernel_append_maps(const struct kernel *kernel, GByteArray *out, u64 sample_type,
			u64 event_id, bool has_header);
void kernel_append_module_ids(const struct kernel *kernel, GByteArray *out);

/* Reports the samples that have no names, and resets the count for the next output. */
void kernel_summarize(struct kernel *kernel, u64 samples);

#endif
