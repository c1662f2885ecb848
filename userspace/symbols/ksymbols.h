/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's code outside its text: BPF programs and trampolines. The kernel writes a KSYMBOL
 * record only for code that comes or goes where the recording's events see it. So the target is
 * asked about any other address that a sample has.
 */
#ifndef PERFNET_SYMBOLS_KSYMBOLS_H
#define PERFNET_SYMBOLS_KSYMBOLS_H

#include "data/layout.h"
#include "target/target.h"

struct ksymbol_record {		/* then the name */
	struct perf_event_header header;
	u64 address;
	u32 len;
	u16 type, flags;
};

struct ksymbols {
	struct target *target;
	bool can_ask;
	GTree *known;		/* symbols and modules; none overlaps another */
	const struct ksymbol *last;
	GHashTable *pending;	/* by address */
	GHashTable *nameless;	/* addresses that the target has no name for */
	u64 unnamed;		/* samples of the present output */
};

/* Where records go, and with which trailer. */
struct record_sink {
	GByteArray *out;
	u64 sample_type;
	struct trailer trailer;
};

void ksymbols_init(struct ksymbols *ksymbols, struct target *target);
void ksymbols_clear(struct ksymbols *ksymbols);

void ksymbols_add_module(struct ksymbols *ksymbols, u64 start, u64 size);

/* Gives a name to addresses that the host makes up, in every output that is begun from now on. */
void ksymbols_add_own(struct ksymbols *ksymbols, u64 start, u64 size, const char *name);
void ksymbols_touch(struct ksymbols *ksymbols, u64 address, u64 time, u32 samples);

/*
 * Makes a KSYMBOL request for an address, or a MODULE_SYMBOLS request for a serial. Returns the
 * symbols in the reply, whose names lie in *@text, or NULL if the target does not answer.
 */
GArray *ksymbols_ask(struct target *target, u16 type, u64 key, GByteArray **text, GError **error);

/* Takes a KSYMBOL from a ring, and appends what must go before it. False if it is malformed. */
bool ksymbols_take(struct ksymbols *ksymbols, const u8 *record, size_t len, GByteArray *out,
		   u64 sample_type);

/* No round may close until ksymbols_resolve() has appended records for the pending addresses. */
static inline bool ksymbols_are_pending(const struct ksymbols *ksymbols)
{
	return g_hash_table_size(ksymbols->pending);
}

bool ksymbols_resolve(struct ksymbols *ksymbols, GByteArray *out, u64 sample_type, u64 event_id,
		      GError **error);

/* Appends a record for each live symbol, for the start of a perf.data. */
void ksymbols_append_all(const struct ksymbols *ksymbols, struct record_sink *sink);

/* Appends the only record that makes perf drop a kernel map, so that its address can be reused. */
void ksymbol_append_end(const struct record_sink *sink, u64 start, u64 size, const char *name);

#endif
