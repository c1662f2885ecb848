// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "stat/series.h"
#include "trace/call_summary.h"
#include "trace/fields.h"
#include "util/message.h"

#define HEADING \
	"   syscall            calls  errors  total       min       avg       max       stddev\n" \
	"                                     (msec)    (msec)    (msec)    (msec)        (%)\n" \
	"   --------------- --------  ------ -------- --------- --------- ---------     ------\n"

struct row {
	char *name;
	u64 errors, total, least, most;
	struct series times;
};

struct thread {
	u32 tid, pid;
	char comm[16];
	u64 calls;
	GHashTable *rows;	/* by name */
};

struct call_summary {
	GHashTable *threads;
	u64 calls;
};

static void thread_free(void *thread)
{
	g_hash_table_unref(((struct thread *)thread)->rows);
	g_free(thread);
}

struct call_summary *call_summary_new(void)
{
	struct call_summary *summary = g_new0(struct call_summary, 1);

	summary->threads = g_hash_table_new_full(g_int_hash, g_int_equal, thread_free, NULL);
	return summary;
}

void call_summary_free(struct call_summary *summary)
{
	if (!summary)
		return;
	g_hash_table_unref(summary->threads);
	g_free(summary);
}

static struct thread *thread_of(struct call_summary *summary, const struct finished_call *call)
{
	struct thread *thread = g_hash_table_lookup(summary->threads, &call->tid);

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = call->tid;
		thread->pid = call->pid;
		thread->rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_hash_table_add(summary->threads, thread);
	}
	g_strlcpy(thread->comm, call->comm, sizeof(thread->comm));
	return thread;
}

void call_summary_add(struct call_summary *summary, const struct finished_call *call)
{
	struct thread *thread = thread_of(summary, call);
	struct row *row = g_hash_table_lookup(thread->rows, call->name);

	if (!row) {
		row = g_new0(struct row, 1);
		row->name = g_strdup(call->name);
		row->least = UINT64_MAX;
		g_hash_table_insert(thread->rows, row->name, row);
	}
	row->errors += call->failed;
	row->total += call->duration;
	row->least = MIN(row->least, call->duration);
	row->most = MAX(row->most, call->duration);
	series_add(&row->times, (double)call->duration);
	thread->calls++;
	summary->calls++;
}

static int by_rising_calls(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	if (left->calls != right->calls)
		return left->calls < right->calls ? -1 : 1;
	return (left->tid > right->tid) - (left->tid < right->tid);
}

static int by_falling_total(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return (left->total < right->total) - (left->total > right->total) ?:
	       strcmp(left->name, right->name);
}

static void print_json_row(const struct thread *thread, const struct row *row, GString *out)
{
	struct fields fields = { g_string_append_c(out, '{'), true, false };

	fields_add_number(&fields, "pid", (int)thread->pid, true);
	fields_add_number(&fields, "tid", (int)thread->tid, true);
	fields_add_text(&fields, "comm", thread->comm);
	fields_add_text(&fields, "syscall", row->name);
	fields_add_number(&fields, "calls", row->times.length, false);
	fields_add_number(&fields, "errors", row->errors, false);
	fields_add_number(&fields, "total", row->total, false);
	fields_add_number(&fields, "min", row->least, false);
	fields_add_number(&fields, "max", row->most, false);
	g_string_append(out, "}\n");
}

static void print_row(const struct row *row, GString *out)
{
	g_string_append_printf(out, "   %-15s %8u %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%\n",
			       row->name, row->times.length, row->errors,
			       (double)row->total / NS_PER_MS, (double)row->least / NS_PER_MS,
			       row->times.mean / NS_PER_MS, (double)row->most / NS_PER_MS,
			       series_error_percent(&row->times));
}

/* perf counts a call's entry and its exit as an event each. */
static void print_thread(const struct call_summary *summary, const struct thread *thread, bool json,
			 GString *out)
{
	g_autoptr(GList) rows =
		g_list_sort(g_hash_table_get_values(thread->rows), by_falling_total);
	g_autofree char *comm = escape(thread->comm);

	if (!json)
		g_string_append_printf(out, " %s (%d), %" PRIu64 " events, %.1f%%\n\n%s", comm,
				       (int)thread->tid, 2 * thread->calls,
				       100.0 * (double)thread->calls / (double)summary->calls,
				       HEADING);
	for (const GList *row = rows; row; row = row->next) {
		if (json)
			print_json_row(thread, row->data, out);
		else
			print_row(row->data, out);
	}
	g_string_append(out, json ? "" : "\n\n");
}

void call_summary_print(const struct call_summary *summary, bool json, GString *out)
{
	g_autoptr(GList) threads = g_list_sort(g_hash_table_get_keys(summary->threads),
					       by_rising_calls);

	g_string_append(out, json ? "" : "\n Summary of events:\n\n");
	for (const GList *thread = threads; thread; thread = thread->next)
		print_thread(summary, thread->data, json, out);
}
