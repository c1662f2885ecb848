// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "ssh/job.h"
#include "util/message.h"

#define TIME_TO_DIE	(10 * NS_PER_S)

/* In /proc/PID/stat. */
#define NS_PER_TICK	(10 * NS_PER_MS)

static u32 parse_number(const char *word)
{
	return g_ascii_strtoull(word, NULL, 10);
}

static void send_command(struct job *job, const char *verb, char **argv)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autofree char *quoted = g_shell_quote(*argv);

		g_string_append_printf(text, " %s", quoted);
	}
	shell_send(job->shell, verb, text->str, text->len);
}

char *job_find_program(struct job *job, const char *name)
{
	send_command(job, "which", (char *[]){ (char *)name, NULL });
	for (;;) {
		g_auto(GStrv) words = shell_next(job->shell, UINT64_MAX);

		if (!words || shell_has_ended(job->shell))
			return NULL;
		if (g_str_equal(words[0], "path"))
			return *words[1] == '/' ? g_strchomp(g_strjoinv(" ", words + 1)) : NULL;
	}
}

bool job_spawn(struct job *job, char **argv, int out_fd, GError **error)
{
	*job = (struct job) { .shell = job->shell };
	send_command(job, "run", argv);

	while (!job->pid) {
		g_auto(GStrv) words = shell_next(job->shell, UINT64_MAX);

		if (shell_has_ended(job->shell))
			return fail(error, ECONNRESET, "the ssh session has ended");
		if (!words)
			return fail(error, ECANCELED, "interrupted");
		if (g_str_equal(words[0], "missing"))
			return fail(error, ENOENT, "the target has no such program%s",
				    strchr(argv[0], '/') ? "" : " in the user's PATH");
		if (g_str_equal(words[0], "exit"))
			return fail(error, ENOEXEC, "the target's shell cannot start it");
		if (g_str_equal(words[0], "pid"))
			job->pid = parse_number(words[1]);
	}
	shell_pass_output(job->shell, out_fd);
	return true;
}

void job_exec(struct job *job)
{
	shell_printf(job->shell, "go %u\n", job->pid);
	shell_allow_stdin(job->shell, true);
}

/* Signals are sent by name, since the target may number them differently. */
void job_signal(struct job *job, int number)
{
	static const char *const names[] = {
		[SIGINT] = "INT", [SIGKILL] = "KILL", [SIGPIPE] = "PIPE", [SIGTERM] = "TERM",
	};

	shell_printf(job->shell, "signal %s\n", names[number]);
}

static bool job_read_line(struct job *job, u64 deadline)
{
	g_auto(GStrv) words = shell_next(job->shell, deadline);

	if (!words)
		return false;

	if (g_str_equal(words[0], "taken") && parse_number(words[1]) == job->pid)
		shell_allow_stdin(job->shell, true);
	if (g_str_equal(words[0], "times") && *words[2]) {
		job->has_times = true;
		job->user_ns = parse_number(words[1]) * NS_PER_TICK;
		job->system_ns = parse_number(words[2]) * NS_PER_TICK;
	}
	if (g_str_equal(words[0], "exit")) {
		job->status = parse_number(words[1]) & 0xff;
		job->exits++;
	}
	return true;
}

void job_poll(struct job *job)
{
	while (job_read_line(job, 0))
		;
}

/* Once the command has exited there is no deadline, since the reader of its output may be slow. */
void job_finish(struct job *job)
{
	u64 deadline = now_ns() + TIME_TO_DIE;

	if (!job_has_exited(job))
		job_signal(job, SIGKILL);
	while (job->exits < 2 && !shell_has_ended(job->shell) &&
	       job_read_line(job, job_has_exited(job) ? UINT64_MAX : deadline))
		;
	if (!job_has_exited(job) && !shell_has_ended(job->shell))
		message_warn("the command, pid %u, does not end; leaving it", job->pid);

	shell_allow_stdin(job->shell, false);
	shell_pass_output(job->shell, -1);
	shell_printf(job->shell, "done\n");
}
