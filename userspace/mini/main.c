// SPDX-License-Identifier: GPL-2.0
/* perfnet-mini: the target's side of perfnet, for kernels that cannot load the module. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "mini/fetch/meta.h"
#include "mini/files.h"
#include "mini/link/dialler.h"
#include "mini/link/listener.h"
#include "mini/log.h"
#include "mini/params.h"

#define EXIT_USAGE	2
#define SUPERVISE_MS	100
#define ONCE_WAIT_MS	60000

enum { SIGNALS, SESSIONS, STDIN, LISTENER, NR_FDS = LISTENER + LISTENER_FDS };

static const char usage[] =
	"Usage: perfnet-mini dest=ADDR [keyfile=FILE] [OPTION...]\n"
	"       perfnet-mini listen=ADDR keyfile=FILE\n"
	"       perfnet-mini once=ADDR\n"
	"\n"
	"  dest=ADDR       call `perfnet receive` at 1.2.3.4[:port] or [::1][:port]\n"
	"  listen=ADDR     answer `perfnet --remote`\n"
	"  once=ADDR       the same for one host, with the key on stdin\n"
	"  keyfile=FILE    the key, from `perfnet keygen`\n"
	"  events=LIST, freq=HZ, callgraph=fp|dwarf\n"
	"                  as perf's -e, -F and --call-graph\n"
	"  record=OPTIONS  any other recording options\n"
	"  patience_ms=MS  how long a greeting and the end wait for the host (5000)\n"
	"  silence_ms=MS   how long a host may be silent (30000)\n"
	"\n"
	"SIGINT or SIGTERM ends the recordings, and SIGUSR1 prints the status.\n";

/* When hosts that still make progress are given up; NEVER until the end is asked for. */
static u64 deadline = NEVER;

static int watch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	/* A blocked signal is not ignored, which would defeat nohup. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&set, SIGHUP);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return or_errno(signalfd(-1, &set, SFD_CLOEXEC));
}

/* Each event takes a descriptor for every CPU and thread. */
static void allow_many_files(void)
{
	struct rlimit limit = { .rlim_max = file_number("/proc/sys/fs/nr_open") };

	limit.rlim_cur = limit.rlim_max;
	if ((limit.rlim_max && !setrlimit(RLIMIT_NOFILE, &limit)) ||
	    getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static bool open_port(void)
{
	int port = listener_open(&params.listen_address);

	if (port < 0) {
		log_error("cannot listen on %s: %s; choose a free port on a local address",
			  params.listen_address.name, strerror(-port));
		return false;
	}
	if (*params.once)
		dprintf(STDOUT_FILENO, "port %d\n", port);
	else
		log_notice("listening on %s", params.listen_address.name);
	return true;
}

static bool set_up(int signals)
{
	int err = signals < 0 ? signals : sessions_init();

	allow_many_files();
	if (!err && (*params.listen || *params.once) && !open_port())
		return false;
	if (!err && *params.dest)
		err = dial_start();
	if (err)
		log_error("cannot start: %s", strerror(-err));
	return !err;
}

static void begin_to_end(void)
{
	if (deadline != NEVER)
		return;
	deadline = now_ms() + PERFNET_MAX_PATIENCE_MS;
	sessions_end();
}

static void take_signal(int fd)
{
	struct perfnet_buffer status = {};
	struct signalfd_siginfo info;
	static unsigned int count;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;

	if (info.ssi_signo == SIGUSR1) {
		sessions_status(NULL, &status);
		perfnet_printf(&status, "\n");
		fwrite(status.data, 1, status.len, stderr);
		perfnet_buffer_free(&status);
		return;
	}
	begin_to_end();
	if (info.ssi_signo != SIGHUP && count++)
		deadline = MIN(deadline, now_ms());
}

static void take_stdin(struct pollfd *input)
{
	char unused[256];

	if (read(input->fd, unused, sizeof(unused)) > 0)
		return;
	input->fd = -1;
	begin_to_end();
}

/* The listener stays until the recordings have ended, for a host that resumes. */
static int run(int signals)
{
	struct pollfd fds[NR_FDS] = {
		[SIGNALS] = { signals, POLLIN, 0 },
		[SESSIONS] = { sessions_bell(), POLLIN, 0 },
		[STDIN] = { *params.once ? STDIN_FILENO : -1, POLLIN, 0 },
	};
	u64 host_due = *params.once ? now_ms() + ONCE_WAIT_MS : NEVER;

	for (;;) {
		u64 until = listener_prepare(fds + LISTENER);
		u64 verdict_due = dial_supervise();
		bool any = sessions_supervise(deadline);

		/* once= serves one host, not one recording: stat -r makes several. */
		if (*params.once && sessions_have_started())
			host_due = any ? NEVER : 0;
		until = MIN(until, host_due);
		if (dial_was_rejected() || now_ms() >= host_due)
			begin_to_end();
		if (deadline != NEVER && !any)
			return dial_was_rejected() ? EXIT_FAILURE : EXIT_SUCCESS;
		if (deadline != NEVER && now_ms() > deadline + PERFNET_PATIENCE_MS) {
			log_error("a recording hangs in the kernel, and is left as it is");
			return EXIT_FAILURE;
		}
		if (deadline != NEVER)
			until = MIN(until, now_ms() + SUPERVISE_MS);

		poll(fds, NR_FDS, timeout_for(MIN(until, verdict_due)));
		if (fds[SIGNALS].revents)
			take_signal(signals);
		if (fds[STDIN].revents)
			take_stdin(&fds[STDIN]);
		listener_step(fds + LISTENER);
	}
}

int main(int argc, char **argv)
{
	int signals;

	if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
		return fputs(usage, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("perfnet-mini " PERFNET_VERSION) < 0;
	if (argc < 1 || !params_parse(argv + 1))
		return EXIT_USAGE;

	if (!params_load_key() || !meta_init())
		return EXIT_FAILURE;

	/* Only now, so that a wait for the key can be interrupted. */
	signals = watch_signals();
	return set_up(signals) ? run(signals) : EXIT_FAILURE;
}
