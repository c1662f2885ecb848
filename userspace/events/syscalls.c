// SPDX-License-Identifier: GPL-2.0
/*
 * System calls are traced through raw_syscalls. Closing one of the tracepoints for single calls
 * takes a grace period, and they leave 32-bit programs out.
 */
#include <errno.h>
#include <fnmatch.h>
#include <seccomp.h>

#include "events/planner.h"
#include "events/registers.h"
#include "events/syscalls.h"
#include "util/message.h"

/* A longer filter costs more than the samples that it would save. */
#define MOST_IN_FILTER	64

static uint32_t seccomp_arch_of(const char *machine, bool is_32_bit)
{
	if (is_32_bit && g_str_equal(machine, "x86_64"))
		return SCMP_ARCH_X86;
	if (is_32_bit && g_str_equal(machine, "aarch64"))
		return SCMP_ARCH_ARM;
	return machine_is(machine, "arm") ? SCMP_ARCH_ARM : seccomp_arch_resolve_name(machine);
}

static struct syscalls *syscalls_of(struct parser *parser)
{
	if (parser->syscalls)
		return parser->syscalls;

	parser->syscalls = g_new0(struct syscalls, 1);
	for (int abi = 0; abi < 2; abi++) {
		uint32_t arch = seccomp_arch_of(parser->source->machine, abi);

		for (int number = 0; arch && number < NR_SYSCALLS; number++) {
			char *name = seccomp_syscall_resolve_num_arch(arch, number);

			parser->syscalls->by_number[abi][number].name = g_intern_string(name);
			free(name);
		}
	}
	return parser->syscalls;
}

/* For a NULL @glob, this chooses those with no name too. False if nothing matches. */
static bool choose(struct syscalls *syscalls, const char *glob, bool is_traced)
{
	bool found = false;

	for (unsigned int i = 0; i < 2 * NR_SYSCALLS; i++) {
		struct syscall *call = &syscalls->by_number[i % 2][i / 2];

		if (!glob || (call->name && !fnmatch(glob, call->name, 0))) {
			call->is_traced = is_traced;
			found = true;
		}
	}
	if (!glob)
		syscalls->beyond.is_traced = is_traced;
	return found;
}

/* As in perf trace, a '!' turns the rest of the list into the calls to leave out. */
bool syscalls_take(struct parser *parser)
{
	size_t length = strspn(parser->at, WORD_CHARS);
	bool has_mark = *parser->at == '!', excludes = has_mark || parser->excludes_syscalls;
	g_autofree char *glob = g_strndup(parser->at + has_mark, length - has_mark);
	struct syscalls *syscalls;

	if (parser->at[length] && !strchr(BLANKS ",", parser->at[length]))
		return false;

	syscalls = syscalls_of(parser);
	if (excludes && !syscalls->any_named)
		choose(syscalls, NULL, true);
	if (!choose(syscalls, glob, !excludes))
		return false;

	syscalls->any_named = true;
	parser->excludes_syscalls = excludes;
	parser->at += length;
	return true;
}

/* A number may mean another call in a 32-bit program, so the host has the last word. */
static char *make_filter(const struct syscalls *syscalls)
{
	g_autoptr(GString) filter = g_string_new(NULL);
	unsigned int count = 0;

	for (unsigned int i = 0; i < NR_SYSCALLS; i++)
		if (syscalls->by_number[0][i].is_traced || syscalls->by_number[1][i].is_traced)
			g_string_append_printf(filter, "%sid == %u", count++ ? " || " : "", i);
	return count && count <= MOST_IN_FILTER ? g_strdup(filter->str) : NULL;
}

static struct event *finish_event(struct planner *planner, enum call_role role, char *filter)
{
	struct event *event = event_at(planner, planner->events->len - 1);

	event->call_role = role;
	event->filter = filter;
	if (planner_scope(planner) == SCOPE_SYSTEM)
		planner_exclude_sender(planner, event);
	return event;
}

/* With any register, a sample also says whether its task has 32 or 64 bits. */
static bool add_tracepoint(struct planner *planner, const char *name, enum call_role role)
{
	const struct registers *registers = registers_of(planner->parser.source->machine);
	unsigned int before = planner->events->len;
	struct event *event;

	if (!tracepoint_add_if_there(&planner->parser, planner->events, "raw_syscalls", name))
		return false;
	if (planner->events->len == before)
		return fail(planner->error, ENOENT,
			    "the target cannot trace system calls; its kernel needs CONFIG_EVENT_TRACING");

	event = finish_event(planner, role, make_filter(planner->parser.syscalls));
	if (registers) {
		event->attr.sample_type |= PERF_SAMPLE_REGS_USER;
		event->attr.sample_regs_user = registers->ip_and_sp;
	}
	return true;
}

static bool add_path_probe(struct planner *planner, const char *function, enum call_role role)
{
	const struct machine *machine = machine_of(planner->parser.source->machine);
	struct probe probe = {
		.on_return = role == CALL_PATH_TEXT,
		.place = g_strdup(function),
		.arguments = role == CALL_PATH_TEXT ?
			     g_strdup(PATH_FIELD "=+0(+0($retval)):string") :
			     g_strdup_printf(PATH_FIELD "=%s:x%d", machine->first_argument,
					     8 * machine->word),
	};
	const char *name = probe.on_return ? "path_text" : "path_address";
	bool ok = probe_add(&planner->parser, planner->events, &probe, name, "", name);

	if (ok)
		finish_event(planner, role, NULL);
	probe_clear(&probe);
	return ok;
}

/*
 * A path can be read only once the kernel has copied it, since its page may be absent before.
 * The function that does so has had several names, and compilers split it.
 */
static void add_path_probes(struct planner *planner)
{
	static const char *const functions[] = {
		"getname_flags.part.0", "do_getname.constprop.0", "do_getname", "getname_flags",
	};
	g_autoptr(GError) refusal = NULL;

	planner->parser.error = &refusal;
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		g_clear_error(&refusal);
		if (add_path_probe(planner, functions[i], CALL_PATH_ADDRESS)) {
			add_path_probe(planner, functions[i], CALL_PATH_TEXT);
			break;
		}
		if (refusal->code == EPERM || refusal->code == ENODEV)
			break;
	}
	planner->parser.error = planner->error;
	if (refusal)
		message_info("paths are shown as addresses: %s", refusal->message);
}

bool planner_add_syscalls(struct planner *planner)
{
	struct parser *parser = &planner->parser;

	if (!parser->syscalls || !parser->syscalls->any_named) {
		g_clear_pointer(&parser->syscalls, g_free);
		if (!planner->options->syscalls)
			return true;
		choose(syscalls_of(parser), NULL, true);
	}
	if (options_pause_events(planner->options))
		return fail(planner->error, ERROR_USAGE,
			    "a pause would part system calls from their results; remove --control or the ranges of -D");
	if (!add_tracepoint(planner, "sys_enter", CALL_ENTER) ||
	    !add_tracepoint(planner, "sys_exit", CALL_EXIT))
		return false;
	if (!planner->options->summary_only)
		add_path_probes(planner);
	return true;
}
