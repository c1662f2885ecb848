// SPDX-License-Identifier: GPL-2.0
#include "symbols/ksymbols.h"
#include "symbols/symbol_list.h"
#include "util/message.h"

#define MOST_KNOWN	(1 << 20)
#define MOST_ADDRESSES	16384
#define LONGEST_NAME	512

/*
 * Code can be replaced without a record, so an answer expires: after a second, or after 100 times
 * what the request took if that is longer.
 */
#define TRUST_TIME	NS_PER_S
#define TRUST_FACTOR	100

struct ksymbol {
	u64 start, size;
	u64 trusted_until;
	u16 type;
	bool gone;
	char name[];		/* empty for a module */
};

struct pending_address {
	u64 address, time, samples;
};

/* Ranges that overlap compare as equal. */
static int compare_ranges(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	const struct ksymbol *left = a, *right = b;

	if (left->start < right->start)
		return right->start - left->start < left->size ? 0 : -1;
	return left->start - right->start < right->size ? 0 : 1;
}

void ksymbols_init(struct ksymbols *ksymbols, struct target *target)
{
	*ksymbols = (struct ksymbols) {
		.target = target,
		.can_ask = target->caps & PERFNET_CAP_NAMES,
		.known = g_tree_new_full(compare_ranges, NULL, g_free, NULL),
		.pending = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.nameless = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
}

void ksymbols_clear(struct ksymbols *ksymbols)
{
	g_tree_unref(ksymbols->known);
	g_hash_table_unref(ksymbols->pending);
	g_hash_table_unref(ksymbols->nameless);
}

static struct ksymbol *ksymbol_find(const struct ksymbols *ksymbols, u64 start, u64 size)
{
	const struct ksymbol range = { .start = start, .size = size };

	return g_tree_lookup(ksymbols->known, &range);
}

static void append_record(const struct record_sink *sink, const struct ksymbol *symbol,
			  const char *name)
{
	const struct ksymbol_record record = {
		.header.type = PERF_RECORD_KSYMBOL,
		.address = symbol->start,
		.len = symbol->size,
		.type = symbol->type,
		.flags = symbol->gone ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0,
	};

	record_append(sink->out, sink->sample_type, &record, sizeof(record), name, &sink->trailer);
}

void ksymbol_append_end(const struct record_sink *sink, u64 start, u64 size, const char *name)
{
	const struct ksymbol symbol = {
		.start = start, .size = size, .type = PERF_RECORD_KSYMBOL_TYPE_OOL, .gone = true,
	};

	append_record(sink, &symbol, name);
}

/* Overlapped symbols are ended first, or perf would add the new name to an old one's map. */
static struct ksymbol *ksymbol_add(struct ksymbols *ksymbols, const struct symbol *new, u16 type,
				   const struct record_sink *sink)
{
	struct ksymbol *symbol;

	while ((symbol = ksymbol_find(ksymbols, new->start, new->size))) {
		if (sink && *symbol->name && !symbol->gone)
			ksymbol_append_end(sink, symbol->start, symbol->size, symbol->name);
		g_tree_remove(ksymbols->known, symbol);
	}
	if (g_tree_nnodes(ksymbols->known) >= MOST_KNOWN)
		g_tree_remove_all(ksymbols->known);

	symbol = g_malloc0(sizeof(*symbol) + strlen(new->name) + 1);
	*symbol = (struct ksymbol) { new->start, new->size, UINT64_MAX, type, false };
	g_strlcpy(symbol->name, new->name, strlen(new->name) + 1);
	g_tree_insert(ksymbols->known, symbol, symbol);
	ksymbols->last = NULL;
	return symbol;
}

static bool is_range(u64 start, u64 size)
{
	return size <= UINT32_MAX && start + size > start;
}

void ksymbols_add_module(struct ksymbols *ksymbols, u64 start, u64 size)
{
	if (is_range(start, size))
		ksymbol_add(ksymbols, &(struct symbol){ start, size, (char *)"" }, 0, NULL);
}

void ksymbols_add_own(struct ksymbols *ksymbols, u64 start, u64 size, const char *name)
{
	ksymbol_add(ksymbols, &(struct symbol){ start, size, (char *)name },
		    PERF_RECORD_KSYMBOL_TYPE_OOL, NULL);
}

static bool is_known(struct ksymbols *ksymbols, u64 address, u64 time)
{
	const struct ksymbol *symbol = ksymbols->last;

	if (!symbol || address - symbol->start >= symbol->size)
		symbol = ksymbol_find(ksymbols, address, 1);
	ksymbols->last = symbol ?: ksymbols->last;
	return symbol && time <= symbol->trusted_until;
}

void ksymbols_touch(struct ksymbols *ksymbols, u64 address, u64 time, u32 samples)
{
	struct pending_address *pending;

	if (is_known(ksymbols, address, time))
		return;

	pending = g_hash_table_lookup(ksymbols->pending, &address);
	if (!pending && (g_hash_table_contains(ksymbols->nameless, &address) ||
			 g_hash_table_size(ksymbols->pending) >= MOST_ADDRESSES)) {
		ksymbols->unnamed += samples;
		return;
	}
	if (!pending) {
		pending = g_memdup2(&(struct pending_address){ address, time, 0 },
				    sizeof(*pending));
		g_hash_table_add(ksymbols->pending, pending);
	}
	pending->time = MIN(pending->time, time);
	pending->samples += samples;
}

bool ksymbols_take(struct ksymbols *ksymbols, const u8 *record, size_t len, GByteArray *out,
		   u64 sample_type)
{
	struct perfnet_reader in = { record, len - trailer_size(sample_type), false };
	struct record_sink sink = { out, sample_type, {} };
	struct ksymbol_record fields;
	struct ksymbol *symbol;
	struct symbol new;

	perfnet_get(&in, &fields, sizeof(fields));
	new = (struct symbol) { fields.address, fields.len, (char *)perfnet_get_text(&in) };
	if (in.failed || strlen(new.name) > LONGEST_NAME)
		return false;
	if (!is_range(new.start, new.size) || !*new.name)
		return true;

	trailer_parse(sample_type, record, len, &sink.trailer);
	if (!(fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)) {
		ksymbol_add(ksymbols, &new, fields.type, &sink);
		return true;
	}

	/* Code that is older than the recording may first be heard of when it is unregistered. */
	symbol = ksymbol_find(ksymbols, new.start, new.size);
	if (!symbol) {
		symbol = ksymbol_add(ksymbols, &new, fields.type, NULL);
		sink.trailer.time = 0;
		append_record(&sink, symbol, symbol->name);
	}
	symbol->gone = true;
	symbol->trusted_until = UINT64_MAX;
	return true;
}

/* perf applies a record with time 0 at once, so it also names the samples still being sorted. */
static void take_answer(struct ksymbols *ksymbols, const struct symbol *new, u64 time, u64 trust,
			struct record_sink *sink)
{
	struct ksymbol *symbol = ksymbol_find(ksymbols, new->start, new->size);

	if (!symbol || symbol->start != new->start || strcmp(symbol->name, new->name) != 0) {
		sink->trailer.time = symbol && time ? time - 1 : 0;
		symbol = ksymbol_add(ksymbols, new, PERF_RECORD_KSYMBOL_TYPE_BPF, sink);
		append_record(sink, symbol, symbol->name);
	}
	symbol->trusted_until = time + trust;
}

GArray *ksymbols_ask(struct target *target, u16 type, u64 key, GByteArray **text, GError **error)
{
	const struct perfnet_value value = { htole64(key) };

	*text = link_call(target->link, type, &value, sizeof(value), error);
	if (!*text)
		return NULL;
	append(*text, "", 1);
	return symbols_parse((char *)(*text)->data);
}

static bool ask_target(struct ksymbols *ksymbols, const struct pending_address *pending,
		       struct record_sink *sink, GError **error)
{
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GArray) symbols = NULL;
	const struct symbol *found;
	u64 start = now_ns();

	symbols = ksymbols_ask(ksymbols->target, PERFNET_KSYMBOL, pending->address, &reply, NULL);
	if (link_failure(ksymbols->target->link))
		return fail(error, ECONNRESET, "%s", link_failure(ksymbols->target->link)->message);
	if (!symbols)
		return true;

	found = symbols->len ? &g_array_index(symbols, struct symbol, 0) : NULL;
	if (found && is_range(found->start, found->size) && strlen(found->name) <= LONGEST_NAME &&
	    pending->address - found->start < found->size)
		take_answer(ksymbols, found, pending->time,
			    MAX(TRUST_TIME, TRUST_FACTOR * (now_ns() - start)), sink);
	return true;
}

static int earliest_first(const void *a, const void *b)
{
	const struct pending_address *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static void mark_unnamed(struct ksymbols *ksymbols, const struct pending_address *pending)
{
	struct ksymbol *symbol = ksymbol_find(ksymbols, pending->address, 1);

	/* The code has gone since the target last named it, and perf goes on using that name. */
	if (symbol) {
		symbol->trusted_until = pending->time + TRUST_TIME;
		return;
	}
	ksymbols->unnamed += pending->samples;
	if (g_hash_table_size(ksymbols->nameless) < MOST_ADDRESSES)
		g_hash_table_add(ksymbols->nameless, g_memdup2(&pending->address, sizeof(u64)));
	else
		ksymbols->can_ask = false;
}

/* Addresses that come while we wait for the replies are left for the next call. */
bool ksymbols_resolve(struct ksymbols *ksymbols, GByteArray *out, u64 sample_type, u64 event_id,
		      GError **error)
{
	GList *batch = g_list_sort(g_hash_table_get_keys(ksymbols->pending), earliest_first);
	struct record_sink sink = { out, sample_type, { .pid = UINT32_MAX, .id = event_id } };
	bool ok = true;

	g_hash_table_steal_all(ksymbols->pending);
	for (const GList *link = batch; link; link = link->next) {
		const struct pending_address *pending = link->data;

		if (ok && ksymbols->can_ask && pending->address &&
		    !is_known(ksymbols, pending->address, pending->time))
			ok = ask_target(ksymbols, pending, &sink, error);
		if (!is_known(ksymbols, pending->address, pending->time))
			mark_unnamed(ksymbols, pending);
	}
	g_list_free_full(batch, g_free);
	return ok;
}

static gboolean append_if_live(void *key, void *value G_GNUC_UNUSED, void *sink)
{
	const struct ksymbol *symbol = key;

	if (*symbol->name && !symbol->gone)
		append_record(sink, symbol, symbol->name);
	return false;
}

void ksymbols_append_all(const struct ksymbols *ksymbols, struct record_sink *sink)
{
	g_tree_foreach(ksymbols->known, append_if_live, sink);
}
