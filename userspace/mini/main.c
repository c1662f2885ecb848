// SPDX-License-Identifier: GPL-2.0
/* perfnet-mini: the target's side of perfnet, for kernels that cannot load the module. */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>

#include "core/advice.h"
#include "core/greeting.h"
#include "core/listener.h"
#include "core/log.h"
#include "core/settings.h"
#include "mini/base/system.h"
#include "mini/base/textfile.h"
#include "mini/fetch/kallsyms.h"
#include "mini/fetch/meta.h"
#include "mini/params.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "perfnet needs a little-endian target: its host reads the rings' bytes as they are."
#endif

#define EXIT_USAGE	2
#define ENDING_POLL_MS	100

enum { SIGNALS, THREADS, STDIN, NR_FDS };

/* As with insmod, a receiver's rejection is fatal only at the start. */
enum verdict { SETTLED, UNANSWERED, ANSWERED, REJECTED };

static const char usage[] =
	"Usage: perfnet-mini dest=ADDR [keyfile=FILE] [OPTION...]\n"
	"       perfnet-mini listen=ADDR keyfile=FILE\n"
	"       perfnet-mini once=ADDR\n"
	"\n"
	"  dest=ADDR       call `perfnet receive` at 1.2.3.4[:port] or [::1][:port]\n"
	"  listen=ADDR     answer `perfnet --remote`\n"
	"  once=ADDR       the same for one host, with the key on stdin\n"
	"  keyfile=FILE    the key, from `perfnet keygen`\n"
	"  events=LIST, freq=HZ, callgraph=fp|dwarf|unwind\n"
	"                  as perf's -e, -F and --call-graph\n"
	"  record=OPTIONS  any other recording options\n"
	"  patience_ms=MS  how long a greeting and the end wait for the host (5000)\n"
	"  silence_ms=MS   how long a host may be silent (30000)\n"
	"\n"
	"SIGINT or SIGTERM ends the recordings, and SIGUSR1 prints the status.\n";

/* Other threads change these two. A session that ends, or a new expiry, sets @thread_event. */
static _Atomic enum verdict verdict;
static _Atomic u64 onetime_expiry = PERFNET_NEVER;
static int thread_event;

/* When hosts that still make progress are given up. It is set once the end is asked for. */
static u64 deadline = PERFNET_NEVER;

static void set_onetime_expiry(struct perfnet_onetime *onetime __always_unused, u64 ms)
{
	onetime_expiry = ms == PERFNET_NEVER ? ms : perfnet_os_now_ms() + ms;
	eventfd_write(thread_event, 1);
}

static struct perfnet_onetime onetime = { .set_expiry = set_onetime_expiry };

void perfnet_os_session_done(void)
{
	kallsyms_thread_exit();
	eventfd_write(thread_event, 1);
}

static bool change_verdict(enum verdict from, enum verdict to)
{
	return atomic_compare_exchange_strong(&verdict, &from, to);
}

bool perfnet_os_dial_event(enum perfnet_dial_event event)
{
	change_verdict(UNANSWERED, ANSWERED);
	if (event == PERFNET_DIAL_RUNNING) {
		verdict = SETTLED;
		log_notice("recording for %s", params.dest_address.name);
	}
	return event == PERFNET_DIAL_REJECTED && change_verdict(ANSWERED, REJECTED);
}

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

/* The listener stays until the process ends, for a host that resumes while the recordings end. */
static bool start_listening(void)
{
	struct perfnet_address *address = &params.listen_address;
	struct perfnet_listener *listener;

	if (*params.once)
		set_onetime_expiry(&onetime, PERFNET_ONETIME_WAIT_MS);
	listener = perfnet_listener_new(address, *params.once ? &onetime : NULL);
	if (IS_ERR(listener))
		perfnet_log("cannot listen on %s: %s%s", address->name,
			    strerror(-PTR_ERR(listener)), perfnet_listen_advice(PTR_ERR(listener)));
	else if (*params.once)
		dprintf(STDOUT_FILENO, "port %u\n", perfnet_address_port(address));
	else
		log_notice("listening on %s", address->name);
	return !IS_ERR(listener);
}

static bool start_threads(int signals)
{
	int err;

	allow_many_files();
	thread_event = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	err = MIN(signals, 0) ?: MIN(thread_event, 0);
	if (!err && (*params.listen || *params.once) && !start_listening())
		return false;
	if (!err && *params.dest) {
		verdict = UNANSWERED;
		err = perfnet_sessions_dial(&params.dest_address);
	}
	if (err)
		perfnet_log("cannot start: %s", strerror(-err));
	return !err;
}

static void begin_to_end(void)
{
	WRITE_ONCE(perfnet_shutting_down, true);
	deadline = MIN(deadline, perfnet_os_now_ms() + PERFNET_LONGEST_END_MS);
}

static void take_signal(int fd)
{
	struct perfnet_buffer status = {};
	struct signalfd_siginfo info;
	static unsigned int count;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;

	if (info.ssi_signo == SIGUSR1) {
		perfnet_os_status(&status);
		perfnet_printf(&status, "\n");
		fwrite(status.data, 1, status.len, stderr);
		perfnet_buffer_free(&status);
		return;
	}
	begin_to_end();
	if (info.ssi_signo != SIGHUP && count++)
		deadline = MIN(deadline, perfnet_os_now_ms());
}

static void take_stdin(struct pollfd *input)
{
	char unused[256];

	if (read(input->fd, unused, sizeof(unused)) > 0)
		return;
	input->fd = -1;
	begin_to_end();
}

/* Returns the exit status, or -1 while sessions are left. New ones are told to end as well. */
static int end_sessions(u64 now)
{
	perfnet_sessions_end(NULL, false);
	if (!perfnet_sessions_check_ending(*params.once ? &onetime : NULL, now >= deadline))
		return verdict == REJECTED ? EXIT_FAILURE : EXIT_SUCCESS;
	if (now <= deadline + PERFNET_PATIENCE_MS)
		return -1;

	perfnet_log("a recording hangs in the kernel, and is left as it is");
	return EXIT_FAILURE;
}

static int supervise(int signals)
{
	struct pollfd fds[NR_FDS] = {
		[SIGNALS] = { signals, POLLIN, 0 },
		[THREADS] = { thread_event, POLLIN, 0 },
		[STDIN] = { *params.once ? STDIN_FILENO : -1, POLLIN, 0 },
	};
	u64 answer_due = perfnet_os_now_ms() + perfnet_patience_ms();

	for (;;) {
		u64 now = perfnet_os_now_ms(), until;
		eventfd_t count;

		eventfd_read(thread_event, &count);
		perfnet_sessions_reap();
		if (now >= answer_due && change_verdict(UNANSWERED, SETTLED))
			log_notice("no receiver has answered at %s; recording starts when one does",
				   params.dest_address.name);
		if (verdict == REJECTED || now >= onetime_expiry)
			begin_to_end();

		until = verdict == UNANSWERED ? answer_due : onetime_expiry;
		if (deadline != PERFNET_NEVER) {
			int status = end_sessions(now);

			if (status >= 0)
				return status;
			until = now + ENDING_POLL_MS;
		}

		poll(fds, NR_FDS, poll_timeout(until));
		if (fds[SIGNALS].revents)
			take_signal(signals);
		if (fds[STDIN].revents)
			take_stdin(&fds[STDIN]);
	}
}

/* Events take the pids of our namespace. A /proc of an outer one lists more than one for us. */
static bool proc_is_ours(void)
{
	char status[4096];
	const char *ids;

	if (file_text(status, sizeof(status), "/proc/self/status") < 0)
		return false;
	ids = text_field(status, "NSpid");
	ids += strspn(ids, " \t");
	return ids[strspn(ids, "0123456789")] != '\t';
}

/* Under linux32, uname() hides the kernel's word size. Before ARMv6, a mapped ring may be stale. */
static bool machine_is_fit(void)
{
	struct utsname uts = {};

	personality(PER_LINUX);
	uname(&uts);
	if (strncmp(uts.machine, "armv", 4) != 0 || uts.machine[4] >= '6')
		return true;
	perfnet_log("the data cache of %s aliases, so a ring cannot be read safely", uts.machine);
	return false;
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

	if (!machine_is_fit() || !params_load_key(onetime.key))
		return EXIT_FAILURE;
	if (perfnet_greeting_init() || access("/sys/devices/system/cpu/possible", R_OK)) {
		perfnet_log("/proc and /sys are needed; mount them");
		return EXIT_FAILURE;
	}
	if (!proc_is_ours()) {
		perfnet_log("/proc is that of another pid namespace; mount this namespace's own");
		return EXIT_FAILURE;
	}
	meta_init();

	/* Signals are blocked only now, so that they can end a wait for the key. */
	signals = watch_signals();
	return start_threads(signals) ? supervise(signals) : EXIT_FAILURE;
}
