// SPDX-License-Identifier: GPL-2.0
/* receive --serve: a process for each recording, so that no target can hold up or end another. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "data/output.h"
#include "link/listener.h"
#include "link/sender.h"
#include "util/message.h"
#include "util/signals.h"

#define MOST_WORKERS	1024
#define WAIT_TIME	(200 * NS_PER_MS)

struct worker {
	pid_t pid;
	int socket;		/* hands it a connection that resumes its recording */
	u8 id[PERFNET_ID_SIZE];
	char peer[PEER_NAME_SIZE];
};

union control_buffer {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static void send_channel(int socket, struct channel *channel)
{
	union control_buffer control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ channel, sizeof(*channel) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &channel->fd, sizeof(int));
	sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool receive_channel(struct origin *origin, const u8 *resume G_GNUC_UNUSED, u64 deadline,
			    struct channel *channel, GError **error G_GNUC_UNUSED)
{
	struct pollfd poller = { .fd = origin->fd, .events = POLLIN };
	union control_buffer control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ channel, sizeof(*channel) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	if (poll(&poller, 1, ms_until(deadline)) <= 0 ||
	    recvmsg(origin->fd, &message, MSG_CMSG_CLOEXEC) != sizeof(*channel) ||
	    !CMSG_FIRSTHDR(&message))
		return false;

	memcpy(&channel->fd, CMSG_DATA(&control.header), sizeof(int));
	return true;
}

static int worker_main(const struct options *options, const struct channel *channel, int socket,
		       const u8 *id)
{
	struct origin origin = { socket, receive_channel };
	g_autoptr(GError) error = NULL;
	bool rejected;
	int status;

	/* Signals come through the parent alone, so that one Ctrl-C is not counted twice. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	message_set_subject(channel->peer);
	status = receive_from(&origin, channel, options, id, &rejected, &error);
	return status < 0 ? error_report(error) : status;
}

static void start_worker(const struct options *options, struct origin *listener, GArray *workers,
			 const struct channel *channel)
{
	struct worker worker;
	int pair[2];
	guint i;

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair)) {
		message_warn("cannot take %s: %s", channel->peer, g_strerror(errno));
		return;
	}

	random_bytes(worker.id, sizeof(worker.id));
	memcpy(worker.peer, channel->peer, sizeof(worker.peer));
	worker.socket = pair[0];
	worker.pid = fork();
	if (!worker.pid) {
		listener_close(listener);
		close(worker.socket);
		for (i = 0; i < workers->len; i++)
			close(g_array_index(workers, struct worker, i).socket);
		exit(worker_main(options, channel, pair[1], worker.id));
	}

	if (worker.pid > 0) {
		g_array_append_val(workers, worker);
	} else {
		message_warn("cannot take %s: %s", channel->peer, g_strerror(errno));
		close(worker.socket);
	}
	close(pair[1]);
}

/* The target has sent nothing since its greeting, so closing at once cannot lose END. */
static void refuse_target(const struct channel *channel)
{
	static const char why[] =
		"the receiver is at its limit of " G_STRINGIFY(MOST_WORKERS) " targets at once";
	struct sender *sender = sender_new(channel);
	static u64 quiet_until;

	sender_send(sender, PERFNET_END, why, sizeof(why));
	sender_free(sender);
	if (now_ns() >= quiet_until) {
		message_warn("turned %s away: %s", channel->peer, why);
		quiet_until = now_ns() + QUIET_TIME;
	}
}

static void assign_to_worker(const struct options *options, struct origin *listener,
			     GArray *workers, struct channel *channel)
{
	guint i;

	for (i = 0; i < workers->len; i++) {
		const struct worker *worker = &g_array_index(workers, struct worker, i);

		if (!memcmp(worker->id, channel->hello.resume, sizeof(worker->id))) {
			send_channel(worker->socket, channel);
			return;
		}
	}
	if (workers->len == MOST_WORKERS)
		refuse_target(channel);
	else if (!signals_count())
		start_worker(options, listener, workers, channel);
}

static void remove_worker(GArray *workers, pid_t pid, int status)
{
	guint i;

	for (i = 0; i < workers->len; i++) {
		const struct worker *worker = &g_array_index(workers, struct worker, i);

		if (worker->pid != pid)
			continue;
		if (WIFSIGNALED(status))
			message_warn("%s: its process died of signal %d; perfnet repair finishes its file",
				     worker->peer, WTERMSIG(status));
		close(worker->socket);
		g_array_remove_index_fast(workers, i);
		return;
	}
}

static void reap_workers(GArray *workers)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		remove_worker(workers, pid, status);
}

static void signal_workers(const GArray *workers, int number)
{
	guint i;

	for (i = 0; i < workers->len; i++)
		kill(g_array_index(workers, struct worker, i).pid, number);
}

static bool prepare_to_serve(const char *folder, GError **error)
{
	g_autofree char *example = g_build_filename(folder, "perf.data", NULL);
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	if (g_mkdir_with_parents(folder, 0755) || !output_check(example, NULL))
		return fail_errno(error, "cannot write in %s; give --serve another folder", folder);
	return true;
}

int cmd_serve(const struct options *options, struct origin *listener)
{
	g_autoptr(GArray) workers = g_array_new(false, false, sizeof(struct worker));
	g_autoptr(GError) error = NULL;
	struct channel channel;
	int passed = 0;

	if (!prepare_to_serve(options->serve, &error))
		return error_report(error);

	while (!signals_count() || workers->len) {
		if (listener->next(listener, NULL, now_ns() + WAIT_TIME, &channel, NULL)) {
			assign_to_worker(options, listener, workers, &channel);
			close(channel.fd);
		}
		if (signals_take_usr2())
			signal_workers(workers, SIGUSR2);
		for (; passed < signals_count(); passed++)
			signal_workers(workers, SIGTERM);
		reap_workers(workers);
	}
	return EXIT_SUCCESS;
}
