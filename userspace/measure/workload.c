// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/wait.h>

#include "measure/workload.h"
#include "ssh/job.h"
#include "util/message.h"
#include "util/signals.h"

#define POLL_MS	200

/* A daemon that is left behind can write for ever. This is more than the target's buffers hold. */
#define MOST_LATE_OUTPUT	(2 << 20)

/* After a signal in place of a closed pipe, output may be on its way for this long. */
#define TIME_FOR_SIGPIPE	(2 * NS_PER_S)

#define THROUGH_SSH	"start through ssh, with --remote root@HOST"

/* Returns the nanoseconds of "sleep N" as sleep(1) would read it, or 0 for another command. */
static u64 sleep_time(char **argv)
{
	static const char units[] = "smhd";
	static const double seconds[] = { 1, 60, 3600, 86400 };
	const char *unit;
	double value;
	char *end;

	if (g_strv_length(argv) != 2 || strcmp(argv[0], "sleep") != 0)
		return 0;

	value = g_ascii_strtod(argv[1], &end);
	unit = strchr(units, *end ?: 's');
	if (end == argv[1] || !unit || (*end && end[1]) || !(value >= 0))
		return 0;
	return (u64)MIN(value * seconds[unit - units] * NS_PER_S, 1e18) ?: 1;
}

void workload_init_helper(struct workload *workload, struct target *target, char **argv,
			  bool stdout_taken)
{
	*workload = (struct workload) {
		.link = target->link,
		.job = target->job,
		.argv = argv,
		.out_fd = stdout_taken ? STDERR_FILENO : STDOUT_FILENO,
		.can_close = target->caps & PERFNET_CAP_PIPES,
		.can_tell_times = target->caps & PERFNET_CAP_TASKS,
	};
}

void workload_init(struct workload *workload, struct target *target,
		   const struct options *options, bool stdout_taken)
{
	u64 sleep = options_have_scope(options) ? sleep_time(options->args) : 0;
	u64 limit = (u64)MIN(options->duration * NS_PER_S, 1e18);

	workload_init_helper(workload, target, *options->args && !sleep ? options->args : NULL,
			     stdout_taken);
	workload->attached = options_have_tasks(options);
	workload->duration = sleep && limit ? MIN(sleep, limit) : sleep ?: limit;
}

static bool spawn_in_module(struct workload *workload, GError **error)
{
	g_autoptr(GByteArray) request = g_byte_array_new();
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_spawned spawned = {};
	char **arg;

	for (arg = workload->argv; *arg; arg++)
		append_text(request, *arg);
	reply = link_call(workload->link, PERFNET_SPAWN, request->data, request->len, error);
	if (!reply)
		return false;
	if (reply->len < sizeof(spawned.pid))
		return fail(error, EPROTO, "the target broke the protocol: a reply is too short");

	memcpy(&spawned, reply->data, MIN(reply->len, sizeof(spawned)));
	workload->pid = le64toh(spawned.pid);
	workload->selinux = le64toh(spawned.flags) & PERFNET_SPAWN_SELINUX;
	return true;
}

bool workload_spawn(struct workload *workload, GError **error)
{
	struct job *job = workload->job;

	if (!workload->argv)
		return true;

	if (job ? !job_spawn(job, workload->argv, workload->out_fd, error) :
		  !spawn_in_module(workload, error)) {
		g_prefix_error(error, "cannot run %s: ", workload->argv[0]);
		return false;
	}
	if (job)
		workload->pid = job->pid;
	return true;
}

/* The first signal ends the workload; a command gets a second, which kills it. */
bool workload_start(struct workload *workload, GError **error)
{
	struct link *link = workload->link;

	link_set_signal_limit(link, workload->argv ? 3 : 2);
	workload->started = now_ns();
	if (workload->argv && workload->job)
		job_exec(workload->job);
	else if (workload->argv && !link_ask(link, PERFNET_EXEC, NULL, 0, NULL, 0, error))
		return false;
	return link_ask(link, PERFNET_RUNNING, NULL, 0, NULL, 0, error);
}

static GByteArray *ask_for_output(struct workload *workload, int stream, u64 pos, GError **error)
{
	const struct perfnet_position from = { .ring = htole32(stream + 1), .pos = htole64(pos) };

	return link_call(workload->link, PERFNET_OUTPUT, &from, sizeof(from), error);
}

static bool close_output(struct workload *workload, int stream, GError **error)
{
	g_autoptr(GByteArray) reply = ask_for_output(workload, stream, PERFNET_OUTPUT_CLOSE, error);

	workload->closed[stream] = true;
	return reply;
}

/* Output that cannot be written is no reason to lose a recording. */
static bool forward_output(struct workload *workload, int stream, GError **error)
{
	g_autoptr(GByteArray) bytes = ask_for_output(workload, stream, workload->output[stream],
						     error);

	if (!bytes)
		return false;

	workload->output[stream] += bytes->len;
	workload->unacked[stream] = bytes->len;
	message_clear_status();
	if (write_all(stream ? STDERR_FILENO : workload->out_fd, bytes->data, bytes->len) ||
	    errno != EPIPE)
		return true;
	if (workload->can_close)
		return close_output(workload, stream, error);
	workload->unread++;
	return true;
}

/* A request for output also acks the bytes before it, so one is due after any have come. */
static bool has_output(const struct workload *workload, int stream)
{
	if (workload->closed[stream])
		return false;
	return workload->unacked[stream] ||
	       link_state(workload->link)->output[stream] > workload->output[stream];
}

static bool send_signal(struct workload *workload, int number, GError **error)
{
	const struct perfnet_value value = { htole64(number) };

	if (workload->job) {
		job_signal(workload->job, number);
		return true;
	}
	return link_ask(workload->link, PERFNET_SIGNAL, &value, sizeof(value), NULL, 0, error);
}

/*
 * Signals stand in for a closed pipe if the command writes again after its reader has gone.
 * An older module cannot send SIGPIPE, and a command that ignores it would never see EPIPE,
 * so those get SIGTERM.
 */
static bool end_if_unread(struct workload *workload, GError **error)
{
	struct job *job = workload->job;

	if (job)
		workload->unread += shell_take_unread(job->shell);
	if (workload->unread < 2 || workload->sigterm_sent)
		return true;

	workload->unread = 1;
	if (job && !workload->sigpipe_sent) {
		workload->sigpipe_sent = now_ns();
		return send_signal(workload, SIGPIPE, error);
	}
	if (job && now_ns() - workload->sigpipe_sent < TIME_FOR_SIGPIPE)
		return true;
	workload->sigterm_sent = true;
	return send_signal(workload, SIGTERM, error);
}

bool workload_poll(struct workload *workload, GError **error)
{
	int stream, number;

	if (workload->job)
		job_poll(workload->job);
	if (!workload->argv)
		return true;

	for (stream = 0; stream < 2; stream++) {
		if (has_output(workload, stream) && !forward_output(workload, stream, error))
			return false;
	}
	if (!end_if_unread(workload, error))
		return false;
	if (workload->signals_passed == signals_count())
		return true;

	number = signals_last() == SIGINT ? SIGINT : SIGTERM;
	return send_signal(workload, workload->signals_passed++ ? SIGKILL : number, error);
}

bool workload_is_over(const struct workload *workload)
{
	u32 flags = link_state(workload->link)->flags;
	const struct job *job = workload->job;

	if (job && (job_has_exited(job) || shell_has_ended(job->shell)))
		return true;
	if (flags & (PERFNET_STATE_ENDING | PERFNET_STATE_EXITED))
		return true;
	if (workload->attached && flags & PERFNET_STATE_GONE)
		return true;
	if (workload->duration && now_ns() - workload->started >= workload->duration)
		return true;
	return !workload->argv && signals_count();
}

int workload_timeout_ms(const struct workload *workload)
{
	const struct job *job = workload->job;

	if (has_output(workload, 0) || has_output(workload, 1) ||
	    (job && shell_has_lines(job->shell)))
		return 0;
	if (!workload->duration)
		return POLL_MS;
	return MIN(ms_until(workload->started + workload->duration), POLL_MS);
}

static bool drain_output(struct workload *workload, int stream, GError **error)
{
	u64 limit = workload->output[stream] + MOST_LATE_OUTPUT;

	while (!workload->closed[stream] && workload->output[stream] < limit) {
		if (!forward_output(workload, stream, error))
			return false;
		if (!workload->unacked[stream])
			break;
	}
	return true;
}

/* Nobody can unload the module under an ssh start, so ENDING means that its session is gone. */
static int finish_job(struct workload *workload, struct job *job, bool ending)
{
	int status = job_has_exited(job) ? job->status : EXIT_SUCCESS;

	if (ending || (shell_has_ended(job->shell) && !job_has_exited(job))) {
		message_warn("the ssh session has ended, which ends %s early",
			     workload->argv ? workload->argv[0] : "the measurement");
		status = EXIT_FAILURE;
	}
	if (workload->argv)
		job_finish(job);
	return status;
}

/* The module has found the file, and seen that it is marked as executable. */
static bool fail_exec(const struct workload *workload, int err, GError **error)
{
	const char *name = workload->argv[0];

	if (err != EACCES && err != EPERM)
		return fail(error, ENOEXEC, "cannot run %s: %s", name, g_strerror(err));
	if (workload->selinux)
		return fail(error, ENOEXEC, "cannot run %s: %s, and SELinux is enforcing; %s", name,
			    g_strerror(err), THROUGH_SSH);
	return fail(error, ENOEXEC,
		    "cannot run %s: %s, though it is executable; look for a noexec mount, or %s",
		    name, g_strerror(err), THROUGH_SSH);
}

/* A denial after the exec shows only as a failure, and the command may not even get to say so. */
static void mention_selinux(const struct workload *workload, int status)
{
	if (workload->selinux && status && !workload->signals_passed && status != 128 + SIGPIPE)
		message_warn("%s ended with status %d, and SELinux is enforcing, which may confine a command that the kernel starts; if it works in a shell, %s",
			     workload->argv[0], status, THROUGH_SSH);
}

bool workload_finish(struct workload *workload, int *status, GError **error)
{
	const struct target_state state = *link_state(workload->link);
	struct job *job = workload->job;

	*status = job ? finish_job(workload, job, state.flags & PERFNET_STATE_ENDING) :
			EXIT_SUCCESS;
	if (job || !workload->argv)
		return true;
	if (!drain_output(workload, 0, error) || !drain_output(workload, 1, error))
		return false;

	if (!(state.flags & PERFNET_STATE_EXITED)) {
		if (state.flags & PERFNET_STATE_ENDING) {
			message_warn("the module is being unloaded, which ends %s",
				     workload->argv[0]);
			*status = EXIT_FAILURE;
		}
		return send_signal(workload, SIGKILL, error);
	}
	if (state.status < 0)
		return fail_exec(workload, -MAX(state.status, -4095), error);

	*status = WIFEXITED(state.status) ? WEXITSTATUS(state.status) :
					    128 + WTERMSIG(state.status);
	if (workload->sigterm_sent && *status == 128 + SIGTERM)
		*status = 128 + SIGPIPE;
	mention_selinux(workload, *status);
	return true;
}

/* A link that fails here is noticed by the next request. */
bool workload_usage(const struct workload *workload, u64 *user, u64 *system)
{
	const struct job *job = workload->job;
	struct perfnet_times times;

	if (!workload->argv)
		return false;
	if (job) {
		*user = job->user_ns;
		*system = job->system_ns;
		return job->has_times;
	}
	if (!workload->can_tell_times ||
	    !(link_state(workload->link)->flags & PERFNET_STATE_EXITED) ||
	    !link_ask(workload->link, PERFNET_TIMES, NULL, 0, &times, sizeof(times), NULL))
		return false;
	*user = le64toh(times.user);
	*system = le64toh(times.system);
	return true;
}
