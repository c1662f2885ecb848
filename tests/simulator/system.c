// SPDX-License-Identifier: GPL-2.0
/* The script, the clock, the thread and the socket. */
#include "core/conn.h"
#include "core/session_list.h"
#include "core/settings.h"
#include "simulator.h"

#define UNLIMITED	0xffff

struct perfnet_waker {
	unsigned int bits;
};

struct perfnet_socket {
	struct perfnet_waker *waker;
	bool broken;
};

struct perfnet_alarm {
	void (*fn)(void *data);
	void *data;
	u64 when;
};

u8 sim_settings;

static struct {
	u64 now, busy_until, unreachable_until;
	u32 failing_allocation;
	void (*session)(void *data);
	void *session_data;
	bool realtime;
	enum sim_load load;
	struct perfnet_alarm alarm;

	struct perfnet_socket *sock;
	u32 connections, window, rate;
	u64 queued_bits;		/* at the end of @to_host, and still in the socket */
	struct perfnet_buffer to_target, to_host;
	size_t taken;			/* of @to_target */
} sim;

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
	return sim.failing_allocation && !--sim.failing_allocation ? NULL : __real_malloc(size);
}

static void wake_socket(void)
{
	if (sim.sock && sim.sock->waker)
		perfnet_os_wake(sim.sock->waker, PERFNET_WAKEUP_SOCKET);
}

/* The simulator's own buffers never fail. */
static void *reserve(struct perfnet_buffer *buffer, size_t len)
{
	u32 failing = sim.failing_allocation;
	void *room;

	sim.failing_allocation = 0;
	room = perfnet_reserve(buffer, len);
	sim.failing_allocation = failing;
	return room;
}

static bool take_step(u8 step, u16 n)
{
	void *room;

	switch (step % SIM_NR_STEPS) {
	case SIM_SEND:
		room = reserve(&sim.to_target, n);
		if (!room || !sim_read_script(room, n))
			return false;
		sim.to_target.len += n;
		wake_socket();
		break;
	case SIM_WAIT:
		sim.busy_until = sim.now + n;
		break;
	case SIM_SAMPLE:
		sim_perf_sample(n % SIM_CPUS, n / SIM_CPUS);
		break;
	case SIM_WINDOW:
		sim.window = n;
		wake_socket();
		break;
	case SIM_CUT:
		if (sim.sock)
			sim.sock->broken = true;
		sim.taken = sim.to_target.len;
		sim.unreachable_until = sim.now + n;
		wake_socket();
		break;
	case SIM_HOTPLUG:
		sim_perf_hotplug(n % SIM_CPUS);
		break;
	case SIM_MMAP:
		sim_perf_mmap();
		break;
	case SIM_UNLOAD:
		perfnet_sessions_end(NULL, false);
		break;
	case SIM_NO_MEMORY:
		sim.failing_allocation = n;
		break;
	case SIM_RATE:
		sim.rate = n;
		break;
	case SIM_LOAD:
		sim.load = n % SIM_NR_LOADS;
	}
	return true;
}

static size_t queued_bytes(void)
{
	return howmany(sim.queued_bits, 8);
}

static void report(void)
{
	struct perfnet_buffer arrived = sim.to_host;

	arrived.len -= queued_bytes();
	sim_report(sim.now, sim.sock ? sim.connections : 0, &arrived);
	sim.to_host.len = queued_bytes();
	if (arrived.len)
		memmove(arrived.data, arrived.data + arrived.len, sim.to_host.len);
}

static void let_time_pass(u64 until)
{
	assert(until != PERFNET_NEVER);
	sim.queued_bits -= min(sim.queued_bits, (until - sim.now) * sim.rate);
	sim.now = until;
}

/* After the script's end the host is silent, and the session has to end by itself. */
static void run_next_step(void)
{
	u8 step[3];

	report();
	if (sim_read_script(step, sizeof(step)) && take_step(step[0], step[1] | step[2] << 8))
		return;
	perfnet_sessions_end(NULL, false);
	sim.busy_until = PERFNET_NEVER;
	sim.load = SIM_IDLE;
}

/* When a task that wants the CPU at @time gets it. */
static u64 turn_of(bool realtime, u64 time)
{
	if (time == PERFNET_NEVER || sim.load == SIM_IDLE)
		return time;
	if (sim.load == SIM_CROWD)
		return realtime ? time : roundup(time, 100);
	return realtime ? PERFNET_NEVER : max(time, time - time % 1000 + 950);
}

void perfnet_os_sleep(struct perfnet_waker *waker, unsigned int mask, u64 until)
{
	for (;;) {
		u64 thread = turn_of(sim.realtime, waker->bits & mask ? sim.now :
									max(until, sim.now));
		u64 alarm = turn_of(false, max(sim.alarm.when, sim.now));
		u64 next = min(thread, alarm);

		if (thread == sim.now)
			return;
		if (alarm == sim.now) {
			sim.alarm.when = PERFNET_NEVER;
			sim.alarm.fn(sim.alarm.data);
		} else if (sim.now < sim.busy_until) {
			let_time_pass(min(next, sim.busy_until));
		} else {
			run_next_step();
		}
	}
}

void sim_run(void)
{
	static const u8 key[PERFNET_KEY_SIZE];
	struct perfnet_address dest;

	if (!sim_read_script(&sim_settings, 1))
		return;

	memset(&sim, 0, sizeof(sim));
	sim.window = UNLIMITED;
	sim.rate = UNLIMITED;
	sim_perf_reset();
	perfnet_set_key(sim_settings & SIM_KEYED ? key : NULL);
	perfnet_allow_exec = sim_settings & SIM_ALLOW_EXEC;
	if (perfnet_address_parse("192.0.2.1", false, &dest) || perfnet_sessions_dial(&dest))
		abort();

	sim.session(sim.session_data);
	sim.failing_allocation = 0;
	perfnet_sessions_reap();
	assert(!sim.sock && !perfnet_sessions_check_ending(NULL, false));
	report();
	perfnet_buffer_free(&sim.to_target);
	perfnet_buffer_free(&sim.to_host);
}

u64 perfnet_os_now_ms(void)
{
	return sim.now;
}

u64 perfnet_os_clock_ns(clockid_t clock)
{
	return sim.now * 1000000;
}

void perfnet_os_memory(u64 *total_bytes, u64 *available_bytes)
{
	*total_bytes = 16 << 20;
	*available_bytes = 8 << 20;
}

int perfnet_os_random(void *to, size_t len)
{
	memset(to, 0, len);
	return 0;
}

void perfnet_os_log(const char *line)
{
	for (const char *c = line; *c; c++)
		assert((u8)*c >= ' ' && *c != 0x7f);
	fprintf(stderr, "%s\n", line);
}

int perfnet_os_thread_start(struct perfnet_thread **thread, void (*fn)(void *data), void *data,
			    const char *name)
{
	sim.session = fn;
	sim.session_data = data;
	return 0;
}

void perfnet_os_thread_join(struct perfnet_thread *thread)
{
}

void perfnet_os_set_realtime(struct perfnet_thread *thread, bool realtime)
{
	assert(!realtime || sim.alarm.when != PERFNET_NEVER);
	sim.realtime = realtime;
}

struct perfnet_alarm *perfnet_os_alarm_new(void (*fn)(void *data), void *data)
{
	sim.alarm = (struct perfnet_alarm) { fn, data, PERFNET_NEVER };
	return &sim.alarm;
}

void perfnet_os_alarm_set(struct perfnet_alarm *alarm, u64 when)
{
	alarm->when = when;
}

void perfnet_os_alarm_free(struct perfnet_alarm *alarm)
{
	alarm->when = PERFNET_NEVER;
}

void perfnet_os_session_done(void)
{
}

bool perfnet_os_dial_event(enum perfnet_dial_event event)
{
	return false;
}

struct perfnet_waker *perfnet_os_waker_new(void)
{
	return perfnet_zalloc(sizeof(struct perfnet_waker));
}

void perfnet_os_waker_free(struct perfnet_waker *waker)
{
	free(waker);
}

void perfnet_os_wake(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	waker->bits |= 1U << wakeup;
}

bool perfnet_os_take_wakeup(struct perfnet_waker *waker, enum perfnet_wakeup wakeup)
{
	bool was_set = waker->bits & 1U << wakeup;

	waker->bits &= ~(1U << wakeup);
	return was_set;
}

struct perfnet_socket *perfnet_os_socket_new(const struct perfnet_address *address)
{
	assert(!sim.sock);
	sim.sock = perfnet_zalloc(sizeof(*sim.sock));
	return sim.sock ?: ERR_PTR(-ENOMEM);
}

void perfnet_os_socket_free(struct perfnet_socket *sock)
{
	free(sock);
	sim.sock = NULL;
	sim.to_host.len -= queued_bytes();
	sim.queued_bits = 0;
}

void perfnet_os_socket_watch(struct perfnet_socket *sock, struct perfnet_waker *waker)
{
	sock->waker = waker;
	wake_socket();
}

int perfnet_os_socket_connect(struct perfnet_socket *sock, const struct perfnet_address *address)
{
	return -EINPROGRESS;
}

int perfnet_os_socket_connected(struct perfnet_socket *sock)
{
	if (sim.now < sim.unreachable_until)
		return -ECONNREFUSED;

	/* What the host has not read yet goes with the old connection. */
	sim.to_host.len = 0;
	sim.connections++;
	return 0;
}

int perfnet_os_socket_read(struct perfnet_socket *sock, void *to, size_t len)
{
	len = min(len, sim.to_target.len - sim.taken);
	if (sock->broken || !len)
		return sock->broken ? 0 : -EAGAIN;

	memcpy(to, sim.to_target.data + sim.taken, len);
	sim.taken += len;
	return len;
}

bool perfnet_os_socket_writable(struct perfnet_socket *sock)
{
	return sim.window;
}

u32 perfnet_os_socket_queued(struct perfnet_socket *sock)
{
	return queued_bytes();
}

static long try_to_send(const struct perfnet_socket *sock, const void *data, size_t len)
{
	void *room;

	if (sock->broken || !sim.window)
		return sock->broken ? -EPIPE : -EAGAIN;

	if (sim.window != UNLIMITED) {
		len = min(len, sim.window);
		sim.window -= len;
	}
	room = reserve(&sim.to_host, len);
	if (!room)
		return -ENOBUFS;
	memcpy(room, data, len);
	sim.to_host.len += len;
	sim.queued_bits = sim.rate == UNLIMITED ? 0 : sim.queued_bits + 8 * len;
	return len;
}

int perfnet_os_send(struct perfnet_conn *conn, struct kvec *parts, int count, bool more)
{
	int err = 0;

	for (struct kvec *part = parts; part < parts + count; part++) {
		for (size_t done = 0; !err && done < part->iov_len;) {
			long sent = try_to_send(conn->sock, (u8 *)part->iov_base + done,
						part->iov_len - done);

			done += max(sent, 0);
			err = perfnet_conn_sent(conn, sent);
		}
	}
	return err;
}

struct perfnet_hmac *perfnet_os_hmac_new(const u8 key[PERFNET_KEY_SIZE])
{
	return perfnet_alloc(1) ?: ERR_PTR(-ENOMEM);
}

void perfnet_os_hmac_free(struct perfnet_hmac *hmac)
{
	free(hmac);
}

int perfnet_os_hmac(struct perfnet_hmac *hmac, const struct kvec *parts, int count,
		    u8 digest[PERFNET_MAC_SIZE])
{
	memset(digest, 0, PERFNET_MAC_SIZE);
	return 0;
}

bool perfnet_os_hmac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE])
{
	return !memcmp(a, b, PERFNET_MAC_SIZE);
}
