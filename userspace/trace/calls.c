// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "trace/arguments.h"
#include "trace/call_summary.h"
#include "trace/calls.h"
#include "util/message.h"

/* As in perf trace, the results line up after this much of a line. */
#define CALL_WIDTH	95

struct system_call {
	u32 tid, pid, cpu;
	char comm[16];
	int64_t number;
	bool has_entry, has_exit;
	u64 entered, exited;
	int64_t result;
	struct call_arguments arguments;
	u64 path_address;	/* of the path that the kernel is copying */
};

struct calls {
	const struct options *options;
	const struct syscalls *syscalls;
	struct signatures *signatures;	/* NULL if only the summary is printed */
	struct call_summary *summary;	/* or NULL */
	call_line_fn *print;
	void *data;

	u32 number_at[CALL_PATH_TEXT + 1], value_at[CALL_PATH_TEXT + 1];	/* in raw data */
	u32 word;
	GHashTable *open;	/* each thread's call that has not returned */
	u64 first_time;
	GString *line;
};

static void call_clear(void *data)
{
	struct system_call *call = data;

	for (int i = 0; i < NR_ARGUMENTS; i++)
		g_free(call->arguments.paths[i]);
	g_free(call);
}

struct calls *calls_new(struct live_source *live, call_line_fn *print, void *data, GError **error)
{
	static const char *const values[] = {
		[CALL_ENTER] = "args[6]", [CALL_EXIT] = "ret", [CALL_PATH_ADDRESS] = PATH_FIELD,
		[CALL_PATH_TEXT] = PATH_FIELD,
	};
	const struct plan *plan = live->counters->plan;
	struct calls calls = {
		.options = live->options, .syscalls = plan->syscalls, .print = print, .data = data,
		.word = live->target->word,
	};

	if (!live->options->summary_only) {
		calls.signatures = signatures_new(live->target, plan->syscalls, error);
		if (!calls.signatures)
			return NULL;
	}
	for (guint i = 0; i < plan->events->len; i++) {
		const struct event *event = plan->events->pdata[i];

		if (!event->call_role)
			continue;
		calls.number_at[event->call_role] = event_field_offset(event, "id");
		calls.value_at[event->call_role] =
			event_field_offset(event, values[event->call_role]);
	}
	calls.summary = live->options->summary ? call_summary_new() : NULL;
	calls.open = g_hash_table_new_full(g_int_hash, g_int_equal, call_clear, NULL);
	calls.line = g_string_new(NULL);
	return g_memdup2(&calls, sizeof(calls));
}

void calls_free(struct calls *calls)
{
	if (!calls)
		return;
	signatures_free(calls->signatures);
	call_summary_free(calls->summary);
	g_hash_table_unref(calls->open);
	g_string_free(calls->line, true);
	g_free(calls);
}

static char *name_of(const struct system_call *call)
{
	return g_strdup(call->arguments.name) ?: g_strdup_printf("syscall_%" PRId64, call->number);
}

static u64 duration_of(const struct system_call *call)
{
	return call->has_entry && call->exited > call->entered ? call->exited - call->entered : 0;
}

static void describe_as_text(struct calls *calls, const struct system_call *call, const char *name)
{
	struct fields fields = { calls->line, false, false };
	g_autofree char *comm = escape(call->comm);
	GString *out = calls->line;

	g_string_printf(out, "%10.3f ",
			(double)(int64_t)(call->entered - calls->first_time) / NS_PER_MS);
	if (call->has_entry && call->has_exit)
		g_string_append_printf(out, "(%6.3f ms)", (double)duration_of(call) / NS_PER_MS);
	else
		g_string_append(out, "(         )");
	g_string_append_printf(out, ": %s/%d %s%s(", comm, (int)call->tid,
			       call->has_entry ? "" : " ... [continued]: ", name);
	if (call->has_entry)
		arguments_describe(calls->signatures, &call->arguments, &fields);

	g_string_append_printf(out, ")%*s = ", MAX(CALL_WIDTH - (int)out->len, 0), "");
	if (call->has_exit)
		result_describe(&call->arguments, call->result, out);
	else
		g_string_append_c(out, '?');
}

static void describe_as_json(struct calls *calls, const struct system_call *call, const char *name)
{
	struct fields fields = { g_string_assign(calls->line, "{"), true, false };
	struct fields arguments = fields;
	int error = call->has_exit ? result_error(call->result) : 0;
	g_autofree char *error_text = error ? error_name(error) : NULL;

	fields_add_number(&fields, "time", call->entered, false);
	fields_add_number(&fields, "cpu", call->cpu, false);
	fields_add_number(&fields, "pid", (int)call->pid, true);
	fields_add_number(&fields, "tid", (int)call->tid, true);
	fields_add_text(&fields, "comm", call->comm);
	fields_add_text(&fields, "syscall", name);
	g_string_append(calls->line, ",\"fields\":{");
	if (call->has_entry)
		arguments_describe(calls->signatures, &call->arguments, &arguments);
	g_string_append_c(calls->line, '}');

	if (call->has_exit)
		fields_add_number(&fields, "result", call->result, true);
	if (error)
		fields_add_text(&fields, "error", error_text);
	if (call->has_entry && call->has_exit)
		fields_add_number(&fields, "duration", duration_of(call), false);
}

static void report_call(struct calls *calls, const struct system_call *call,
			const struct ordered_record *exit)
{
	g_autofree char *name = name_of(call);
	const struct finished_call finished = {
		call->pid, call->tid, call->comm, name, duration_of(call),
		result_error(call->result),
	};

	if (calls->summary && call->has_exit)
		call_summary_add(calls->summary, &finished);
	if (!calls->signatures)
		return;
	(calls->options->json ? describe_as_json : describe_as_text)(calls, call, name);
	calls->print(calls->data, calls->line->str, exit);
}

static void end_call(struct calls *calls, struct system_call *call,
		     const struct ordered_record *exit)
{
	report_call(calls, call, exit);
	g_hash_table_remove(calls->open, call);
}

/* A long of the kernel's, as unsigned. */
static u64 raw_word(const struct calls *calls, const struct sample *sample, u32 offset)
{
	if ((u64)offset + calls->word > sample->raw_size)
		return 0;
	return calls->word == sizeof(u64) ? load_u64(sample->raw + offset) :
					    load_u32(sample->raw + offset);
}

/* A sample that has been unwound has no registers left, but then its maps are known. */
static bool is_32_bit(const struct ordered_record *record)
{
	u64 top = tasks_top(record->tasks, record->sample.pid);

	if (record->attr->sample_type & PERF_SAMPLE_REGS_USER)
		return load_u64((const u8 *)record->header + record->sample.regs_at) ==
		       PERF_SAMPLE_REGS_ABI_32;
	return top && top <= UINT32_MAX;
}

/* Returns NULL for a call that is not traced. */
static struct system_call *begin_call(struct calls *calls, const struct ordered_record *record,
				      int64_t number)
{
	const struct syscall *known = syscall_find(calls->syscalls, is_32_bit(record), number);
	const struct sample *sample = &record->sample;
	struct system_call *call;

	if (!known->is_traced)
		return NULL;

	call = g_new(struct system_call, 1);
	*call = (struct system_call) {
		sample->tid, sample->pid, sample->cpu, .number = number, .entered = sample->time,
		.arguments = { .name = known->name, .is_32_bit = is_32_bit(record) },
	};
	g_strlcpy(call->comm, tasks_comm_to_show(record->tasks, sample->tid), sizeof(call->comm));
	calls->first_time = calls->first_time ?: sample->time;
	g_hash_table_add(calls->open, call);
	return call;
}

static void take_entry(struct calls *calls, const struct ordered_record *record, int64_t number)
{
	struct system_call *call = begin_call(calls, record, number);

	if (!call)
		return;

	call->has_entry = true;
	for (u32 i = 0; i < NR_ARGUMENTS; i++)
		call->arguments.values[i] = raw_word(calls, &record->sample,
						     calls->value_at[CALL_ENTER] + i * calls->word);
	if (g_str_has_prefix(call->arguments.name ?: "", "exit"))
		end_call(calls, call, NULL);
}

/* A return from a signal handler clears the number, and an exec may change the numbering. */
static bool is_exit_of(const struct system_call *call, int64_t number)
{
	return call->number == number || number == -1 ||
	       g_str_has_prefix(call->arguments.name ?: "", "execve");
}

static void take_exit(struct calls *calls, struct system_call *call,
		      const struct ordered_record *record, int64_t number)
{
	u64 result = raw_word(calls, &record->sample, calls->value_at[CALL_EXIT]);

	if (!call && number != -1)
		call = begin_call(calls, record, number);
	if (!call)
		return;

	call->has_exit = true;
	call->exited = record->sample.time;
	call->result = call->arguments.is_32_bit ? (int32_t)result : (int64_t)result;
	g_strlcpy(call->comm, tasks_comm_to_show(record->tasks, call->tid), sizeof(call->comm));
	end_call(calls, call, record);
}

/* The field has the text's length and offset. A length of 0 means that it could not be read. */
static void take_path(struct calls *calls, struct system_call *call, const struct sample *sample)
{
	u32 at = calls->value_at[CALL_PATH_TEXT];
	u32 place = at + sizeof(u32) <= sample->raw_size ? load_u32(sample->raw + at) : 0;
	u32 start = place & 0xffff, len = place >> 16;

	for (int i = 0; i < NR_ARGUMENTS && len && start + len <= sample->raw_size; i++) {
		char **path = &call->arguments.paths[i];

		if (call->path_address && call->arguments.values[i] == call->path_address &&
		    !*path) {
			*path = g_strndup((const char *)sample->raw + start, len);
			break;
		}
	}
	call->path_address = 0;
}

void calls_take(struct calls *calls, const struct ordered_record *record)
{
	struct system_call *call = g_hash_table_lookup(calls->open, &record->sample.tid);
	enum call_role role = record->event->call_role;
	int64_t number = (int32_t)raw_word(calls, &record->sample, calls->number_at[role]);

	if (call && (role == CALL_ENTER || (role == CALL_EXIT && !is_exit_of(call, number))))
		end_call(calls, g_steal_pointer(&call), NULL);

	if (role == CALL_ENTER)
		take_entry(calls, record, number);
	else if (role == CALL_EXIT)
		take_exit(calls, call, record, number);
	else if (call && role == CALL_PATH_ADDRESS)
		call->path_address = raw_word(calls, &record->sample, calls->value_at[role]);
	else if (call)
		take_path(calls, call, &record->sample);
}

static int by_entry(const void *a, const void *b)
{
	const struct system_call *left = a, *right = b;

	return (left->entered > right->entered) - (left->entered < right->entered);
}

void calls_flush(struct calls *calls)
{
	g_autoptr(GList) open = g_list_sort(g_hash_table_get_keys(calls->open), by_entry);

	for (const GList *call = open; call; call = call->next)
		end_call(calls, call->data, NULL);
}

void calls_summarize(const struct calls *calls, GString *out)
{
	if (calls->summary)
		call_summary_print(calls->summary, calls->options->json, out);
}
