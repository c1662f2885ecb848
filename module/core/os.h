/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the core needs from the system that it runs on. The module, the mini
 * recorder and the tests' simulator each define these functions, and the linker
 * binds them. Errors are negative errno values, in pointers as by ERR_PTR().
 */
#ifndef PERFNET_CORE_OS_H
#define PERFNET_CORE_OS_H

#include "compat/perf_abi.h"
#include "core/request.h"
#include "lib/address.h"

/* Each system has its own definition of these. */
struct file;
struct perfnet_alarm;
struct perfnet_chunk;
struct perfnet_hmac;
struct perfnet_socket;
struct perfnet_stages;
struct perfnet_thread;
struct perfnet_waker;

struct perfnet_conn;
struct perfnet_event;
struct perfnet_event_cpu;
struct perfnet_ring;
struct perfnet_ring_config;

/* Time, memory, threads and the log */

#define PERFNET_NEVER	(~0ULL)

/* All deadlines are on this clock, which may be as coarse as a tick. */
u64 perfnet_os_now_ms(void);
u64 perfnet_os_clock_ns(clockid_t clock);

/* What is available is what the kernel could have for itself. */
void perfnet_os_memory(u64 *total_bytes, u64 *available_bytes);
int perfnet_os_random(void *to, size_t len);

/* Prints a line, unless too many have been printed lately. */
void perfnet_os_log(const char *line);

/* Sets *@thread before @fn runs. */
int perfnet_os_thread_start(struct perfnet_thread **thread, void (*fn)(void *data), void *data,
			    const char *name);
void perfnet_os_thread_join(struct perfnet_thread *thread);

/* The lowest real-time priority, or an ordinary one. Any thread may call it, and it never waits. */
void perfnet_os_set_realtime(struct perfnet_thread *thread, bool realtime);

/*
 * An alarm calls @fn in an ordinary task, never twice at once. Setting it replaces the time that
 * it had. Freeing it waits for @fn, which may set it meanwhile.
 */
struct perfnet_alarm *perfnet_os_alarm_new(void (*fn)(void *data), void *data);
void perfnet_os_alarm_set(struct perfnet_alarm *alarm, u64 when);
void perfnet_os_alarm_free(struct perfnet_alarm *alarm);

/* A session's thread is about to end. Another thread must call perfnet_sessions_reap(). */
void perfnet_os_session_done(void);

/* What the session that dials has come to. Returns true if it is to dial no more. */
enum perfnet_dial_event {
	PERFNET_DIAL_PROGRESS,		/* the host has made a request, or is taking a reply */
	PERFNET_DIAL_RUNNING,
	PERFNET_DIAL_REJECTED,
};

bool perfnet_os_dial_event(enum perfnet_dial_event event);

/* Sleeping. A waker has a bit for each reason to wake its thread. */

enum perfnet_wakeup {
	PERFNET_WAKEUP_SOCKET,
	PERFNET_WAKEUP_RING,		/* a ring has reached its watermark */
	PERFNET_WAKEUP_MMAP,		/* a task has mapped code, or has started or ended */
	PERFNET_WAKEUP_HOTPLUG,
	PERFNET_WAKEUP_STATE,		/* anything else */
	PERFNET_NR_WAKEUPS
};

#define PERFNET_WAKEUP_BIT(name)	(1U << PERFNET_WAKEUP_##name)
#define PERFNET_ALL_WAKEUPS		((1U << PERFNET_NR_WAKEUPS) - 1)

struct perfnet_waker *perfnet_os_waker_new(void);
void perfnet_os_waker_free(struct perfnet_waker *waker);

/* Sets a bit, from any thread. What was written before is visible to whoever takes the bit. */
void perfnet_os_wake(struct perfnet_waker *waker, enum perfnet_wakeup wakeup);

/* Clears a bit and returns what it was. Take it first and look afterwards, or one is missed. */
bool perfnet_os_take_wakeup(struct perfnet_waker *waker, enum perfnet_wakeup wakeup);

/* Sleeps until a bit of @mask is set, or until the time @until. */
void perfnet_os_sleep(struct perfnet_waker *waker, unsigned int mask, u64 until);

/* TCP sockets. None of these blocks. */

struct perfnet_socket *perfnet_os_socket_new(const struct perfnet_address *address);
void perfnet_os_socket_free(struct perfnet_socket *sock);

/* Sets the SOCKET bit of @waker now and at each change. A NULL @waker ends that. */
void perfnet_os_socket_watch(struct perfnet_socket *sock, struct perfnet_waker *waker);

/* Both return -EINPROGRESS until the outcome is known. */
int perfnet_os_socket_connect(struct perfnet_socket *sock, const struct perfnet_address *address);
int perfnet_os_socket_connected(struct perfnet_socket *sock);

/* Puts the port that it got into @address. */
int perfnet_os_socket_listen(struct perfnet_socket *sock, struct perfnet_address *address);
struct perfnet_socket *perfnet_os_socket_accept(struct perfnet_socket *sock,
						struct perfnet_address *peer);

/* As recv(2). */
int perfnet_os_socket_read(struct perfnet_socket *sock, void *to, size_t len);
bool perfnet_os_socket_writable(struct perfnet_socket *sock);

/* About how many of the sent bytes the peer's TCP has not acked, not even selectively. */
u32 perfnet_os_socket_queued(struct perfnet_socket *sock);

/*
 * These send everything, and give each try's result to perfnet_conn_sent(), which
 * waits if the socket is full. @more says that another send follows at once.
 * @parts may be changed.
 */
int perfnet_os_send(struct perfnet_conn *conn, struct kvec *parts, int count, bool more);

/*
 * Sends @header, then @len bytes of @ring from @offset, which may wrap. Another
 * send always follows. The socket may read the ring until the host acks the bytes.
 */
int perfnet_os_send_ring(struct perfnet_conn *conn, const void *header, size_t header_len,
			 const struct perfnet_ring *ring, u64 offset, u64 len);

/* Sends @chunk as a FILE frame, and frees it. */
int perfnet_os_send_chunk(struct perfnet_conn *conn, struct perfnet_chunk *chunk);

/* HMAC-SHA-256 */

struct perfnet_hmac *perfnet_os_hmac_new(const u8 key[PERFNET_KEY_SIZE]);
void perfnet_os_hmac_free(struct perfnet_hmac *hmac);
int perfnet_os_hmac(struct perfnet_hmac *hmac, const struct kvec *parts, int count,
		    u8 digest[PERFNET_MAC_SIZE]);

/* In constant time. */
bool perfnet_os_hmac_equal(const u8 a[PERFNET_MAC_SIZE], const u8 b[PERFNET_MAC_SIZE]);

/* perf's events and rings */

struct perfnet_totals {
	u64 value, enabled, running, lost;
};

/* @leader and @cgroup may be NULL. With @cgroup, @tid is unused. */
struct file *perfnet_os_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu,
				  struct file *leader, struct file *cgroup);
void perfnet_os_perf_close(struct file *event);

/* For the ioctls whose argument is a number. */
int perfnet_os_perf_ioctl(struct file *event, unsigned int command, unsigned long arg);
int perfnet_os_perf_set_filter(struct file *event, const char *filter);

/*
 * Sends the event's records to @ring, unless that is NULL. They will carry *@id.
 * An *@id of 0 is replaced by the one that the kernel chose.
 */
int perfnet_os_perf_attach(struct file *event, struct perfnet_ring *ring, u64 *id);

/* Adds the event's counts to @totals. */
void perfnet_os_perf_read(struct file *event, struct perfnet_totals *totals);
u64 perfnet_os_perf_lost(struct file *event);

/* Waits for an RCU grace period. perf writes each record within a read-side section. */
void perfnet_os_synchronize(bool expedited);

/*
 * Maps the ring of ->owner, or makes a compact one, and sets ->control and ->os.
 * Unmapping also follows a failure.
 */
int perfnet_os_ring_map(struct perfnet_ring *ring, bool writable, struct perfnet_request *req);
void perfnet_os_ring_unmap(struct perfnet_ring *ring);
int perfnet_os_ring_watch(struct perfnet_ring *ring, struct perfnet_waker *waker,
			  enum perfnet_wakeup wakeup);

/* The word at @offset, which is aligned and below the ring's size. */
u64 perfnet_os_ring_word(const struct perfnet_ring *ring, size_t offset);

/* With no event running, has perf write a record of at most PERFNET_BARE_RECORD bytes. */
void perfnet_os_ring_poke(const struct perfnet_ring *ring,
			  const struct perfnet_ring_config *config);

/* The system's part of a recording, in ->os */

/* Also sets ->nr_cpus. */
int perfnet_os_recording_init(struct perfnet_recording *rec);
void perfnet_os_recording_exit(struct perfnet_recording *rec);

/* Called after each sleep, with the HOTPLUG bit. Returns whether a CPU may have come up. */
bool perfnet_os_recording_poll(struct perfnet_recording *rec, bool hotplug);

/* Adds to @state what the core does not know. */
void perfnet_os_recording_state(struct perfnet_recording *rec, struct perfnet_state *state);

/*
 * The time on the clock that stamps the records. @for_round says that it goes into
 * a ROUND: it need not be exact, but nothing may be dated before it afterwards.
 */
u64 perfnet_os_recording_time(struct perfnet_recording *rec, bool for_round);

enum perfnet_cpu_state {
	PERFNET_CPU_IMPOSSIBLE,
	PERFNET_CPU_POSSIBLE,
	PERFNET_CPU_PRESENT,
	PERFNET_CPU_ONLINE,
};

/* @cpu is below ->nr_cpus. Its epoch grows each time that it comes online. */
enum perfnet_cpu_state perfnet_os_cpu_state(const struct perfnet_recording *rec, u32 cpu);
unsigned int perfnet_os_cpu_epoch(const struct perfnet_recording *rec, u32 cpu);

/*
 * A long loop calls this at each turn, and ends if it fails. It may run
 * perfnet_session_yield(), so the payload may be gone afterwards, and a caller in
 * the core that holds the recording's lock must have set ->opening.
 */
int perfnet_os_checkpoint(struct perfnet_request *req);

/* Files */

/* Paths start with "proc/", "sys/" or "tracing/". A failure may set @req's sentence. */
int perfnet_os_meta_read(const char *path, struct perfnet_buffer *out, struct perfnet_request *req);
int perfnet_os_meta_list(const char *path, struct perfnet_request *req);

/* Fails with -ENODEV if there is no such file. */
int perfnet_os_meta_append(const char *path, const char *line, struct perfnet_request *req);

struct perfnet_file_stat {
	u64 device, inode, size;
	u64 allocated;			/* in bytes, which a sparse file has few of */
	u64 mtime, ctime;		/* in ns */
	u32 uid, mode, nlink;
	bool is_mount;
};

/* The file system that has a file's data, which for overlayfs is a layer's. */
struct perfnet_fs {
	u64 id;
	u32 magic;
};

/* In bytes. A size of 0 means that there is no limit. */
struct perfnet_space {
	u64 size, free;
};

#define PERFNET_NO_UID	(~0U)

struct perfnet_process {
	u32 pid;
	u32 inner_pid;			/* in its own namespace */
	u32 uid;			/* the one for files */
	u64 started;			/* CLOCK_BOOTTIME */
	u64 clock_offset;		/* of its time namespace */
};

/* Fills in what it can of the process ->pid. -ESRCH if that has ended. */
int perfnet_os_process(struct perfnet_process *process);

/* Fills the empty @image with the vDSO of @pid, or for 0 with the native one. */
int perfnet_os_vdso(u32 pid, struct perfnet_buffer *image);

/* A folder in the root of @pid, or for 0 in ours. It serves only to open files in. */
struct file *perfnet_os_open_folder(u32 pid, const char *path);

/* The same for one @name in @folder, which must be no link. */
struct file *perfnet_os_open_subfolder(struct file *folder, const char *name);

/* Opens only a regular file that is not empty. Neither ".." nor a link leads out of @folder. */
struct file *perfnet_os_open_in(struct file *folder, const char *path, bool follow_last_link);

/* The file that @pid executes at @address. */
struct file *perfnet_os_open_mapped(u32 pid, u64 address);
struct file *perfnet_os_open_cgroup(const char *path);
void perfnet_os_file_close(struct file *file);

/* 0 if @file may be read, -ENODATA if it is empty, -EREMOTE if a read could hang for good. */
int perfnet_os_file_check(struct file *file);
int perfnet_os_file_stat(struct file *file, struct perfnet_file_stat *stat);
struct perfnet_fs perfnet_os_file_fs(struct file *file);
struct perfnet_space perfnet_os_file_space(struct file *file);
bool perfnet_os_file_same(struct file *a, struct file *b);

/* Whether a process still maps @file. @pid did, at @address, unless that is 0. */
bool perfnet_os_file_is_mapped(struct file *file, u32 pid, u64 address);

/* A file on overlayfs has two numbers, and which one a record names depends on the kernel. */
bool perfnet_os_file_has_inode(struct file *file, u64 number);

/* Whether an MMAP2 with @number and @mapping can have been of @file. */
bool perfnet_os_file_is_inode(struct file *file, u64 number, const struct perfnet_mapping *mapping);

/* A perfnet_read_fn. */
long perfnet_os_file_read(void *file, void *to, size_t len, u64 offset);

/* Up to @len bytes, ready to be sent. */
struct perfnet_chunk *perfnet_os_file_chunk(struct file *file, u64 offset, size_t len);

/* The requests that each system serves in its own way. dispatch.c has their table. */

void perfnet_os_info(struct perfnet_info *info);
u32 perfnet_os_lacks(void);		/* PERFNET_LACKS_* */
void perfnet_os_status(struct perfnet_buffer *out);
int perfnet_os_serve_options(struct perfnet_request *req);
int perfnet_os_serve_kallsyms(struct perfnet_request *req);
int perfnet_os_serve_ksymbol(struct perfnet_request *req);
int perfnet_os_serve_modules(struct perfnet_request *req);
int perfnet_os_serve_module_symbols(struct perfnet_request *req);
int __module_only perfnet_os_serve_spawn(struct perfnet_request *req);
int __module_only perfnet_os_serve_exec(struct perfnet_request *req);
int __module_only perfnet_os_serve_signal(struct perfnet_request *req);
int __module_only perfnet_os_serve_output(struct perfnet_request *req);
int __module_only perfnet_os_serve_times(struct perfnet_request *req);
int __module_only perfnet_os_serve_wanted(struct perfnet_request *req);
int __module_only perfnet_os_serve_table(struct perfnet_request *req);

/* The payload still has the ids or names, of which there is one at least. */
int perfnet_os_follow(struct perfnet_request *req, u32 flags);

/* A struct perfnet_cursor in the machine's byte order. */
struct perfnet_walk {
	u32 flags, only, phase, pid, skipped;
	u64 address;
};

/* Appends one piece of the walk to the reply, and moves @walk on. */
int perfnet_os_walk(struct perfnet_request *req, struct perfnet_walk *walk);

struct perfnet_blocked_task;

/* What sets one system apart from another. Each function may be NULL. */
struct perfnet_os {
	u32 caps;			/* PERFNET_CAP_* */
	const char *exec_refusal;	/* for a host that may not run a command */
	const char *ending_refusal;	/* for a BEGIN that comes too late */

	/* After @seconds, interrupts any wait of @thread, which is the caller. 0 cancels that. */
	void (*set_watchdog)(struct perfnet_thread *thread, unsigned int seconds);

	/* Ends our side of the stream. A system that lacks this closes by reset. */
	void (*shutdown)(struct perfnet_socket *sock);

	/* Before a host's event is opened, and after that has failed. */
	void (*adjust_attr)(const struct perfnet_recording *rec, struct perf_event_attr *attr);
	int (*explain_open)(int err, struct perfnet_request *req);

	/*
	 * For the flags in PERFNET_OPEN_HOOKED. @file is a slot of @row, and @ring is the
	 * compact one or NULL. A grace period must pass after unhooking.
	 */
	int (*hook_event)(const struct perfnet_event *event, struct perfnet_event_cpu *row,
			  struct file *file, struct perfnet_ring *ring,
			  struct perfnet_request *req);
	void (*unhook_event)(u32 flags, int cpu, struct file *file);

	/* A system with a writer of its own has these, and may write user registers. */
	int (*check_compact_clock)(struct perfnet_request *req);
	void (*pause_compact_ring)(struct perfnet_ring *ring, bool paused);
	u64 (*lost_by_writer)(const struct perfnet_stages *stages);
	u64 compact_user_regs;

	/* @event is open. From now on, what its tasks' children inherit of it must be charged. */
	int (*count_copies)(struct perfnet_event *event, struct perfnet_request *req);

	/* Before the first ENABLE, for threads born while their process's events opened. */
	int (*add_new_threads)(struct perfnet_request *req);

	/* After an ENABLE or a DISABLE, for tasks that were born during it. */
	void (*switch_new_threads)(struct perfnet_recording *rec);

	/* Fills in what it can of @task, which is all zeros. See blocked.h. */
	void (*look_at_task)(u32 tid, struct perfnet_blocked_task *task,
			     struct perfnet_buffer *kernel_stack, struct perfnet_request *req);

	/* A system with PERFNET_CAP_TASKS has these three. The first may give PERFNET_NO_UID. */
	u32 (*uid_of_task)(u32 tid);

	/* As stat(2) on /proc/TID/ns/@name, with the device as user space sees it. */
	int (*task_namespace)(u32 tid, const char *name, u64 *device, u64 *inode);

	/* Appends a line for each folder in @folder, which is from perfnet_os_open_cgroup(). */
	int (*list_folders)(struct file *folder, struct perfnet_buffer *out);

	/* Changes an open event's attr.wakeup_events. */
	void (*set_wakeup_events)(struct file *event, u32 every);
};

extern const struct perfnet_os perfnet_os;

#endif
