/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The perfnet wire protocol. docs/protocol.md walks through a recording.
 *
 * Fields are little-endian and naturally aligned. Reserved fields are zero.
 * Only perf's own structures (ring bytes, walk records, perf_event_attr)
 * travel in the target's byte order. Errors are Linux's generic errno values.
 */
#ifndef _UAPI_PERFNET_WIRE_H
#define _UAPI_PERFNET_WIRE_H

#include <linux/types.h>

#define PERFNET_PORT			7373
#define PERFNET_WIRE_VERSION		1

#define PERFNET_ID_SIZE			16
#define PERFNET_KEY_SIZE		32
#define PERFNET_MAC_SIZE		32
#define PERFNET_BUILD_ID_SIZE		20

/* Limits. A request above one gets an error that names it. */
#define PERFNET_MAX_REQUEST		(128 << 10)	/* payload, host to target */
#define PERFNET_MAX_REPLY		(8 << 20)	/* payload, but for DATA */
#define PERFNET_MAX_READ		(256 << 10)
#define PERFNET_MAX_RING		(1 << 30)	/* bytes in one ring */
#define PERFNET_MAX_EVENTS		4096
#define PERFNET_MAX_SLOTS		(1 << 18)	/* events x CPUs x threads */
#define PERFNET_MAX_CPUS		8192
#define PERFNET_MAX_HOLDS		4096
#define PERFNET_MAX_FILE		(4ULL << 30)
#define PERFNET_MAX_PROBES		128
#define PERFNET_MAX_RESUME_MS		(24 * 3600 * 1000)

/* Each side sends something this often, and gives a silent link up. */
#define PERFNET_HEARTBEAT_MS		4000
#define PERFNET_SILENCE_MS		30000

/*
 * Greeting
 * --------
 * Both sides send a hello at once, whoever dialled. If both have KEYED set,
 * the host sends its proof, and the target, if it agrees, sends its own. If
 * only one has, both hang up. With T and H the two hellos as sent:
 *
 *	derive(label) = HMAC-SHA-256(key, label || T || H)
 *
 * where label is one byte of enum perfnet_label.
 */
#define PERFNET_MAGIC			"perfnet"	/* with its NUL */

#define PERFNET_HELLO_HOST		(1 << 0)
#define PERFNET_HELLO_KEYED		(1 << 1)
#define PERFNET_HELLO_BIG_ENDIAN	(1 << 2)

#define PERFNET_CAP_SPLICE		(1 << 0)	/* sends without copying */
#define PERFNET_CAP_FOLLOW		(1 << 1)	/* PERFNET_OPEN_FOLLOW works */
#define PERFNET_CAP_MARKERS		(1 << 2)	/* PERFNET_OPEN_MARKER works */
/* KSYMBOL, WALK_TAGS, the holds from DUMP on, and metadata of caches and memory nodes. */
#define PERFNET_CAP_NAMES		(1 << 3)
#define PERFNET_CAP_PIPES		(1 << 4)	/* PERFNET_OUTPUT_CLOSE works */
#define PERFNET_CAP_COMPACT		(1 << 5)	/* RINGS and PERFNET_OPEN_COMPACT work */
#define PERFNET_CAP_UNWIND		(1 << 6)	/* OPEN_UNWIND, WANTED and TABLE work */
#define PERFNET_CAP_BLOCKED		(1 << 7)	/* BLOCKED works */
/* The requests from DISABLE to TIMES work, and with CAP_FOLLOW so do FOLLOW_NAMES and _USER. */
#define PERFNET_CAP_TASKS		(1 << 8)

struct perfnet_hello {
	__u8	magic[8];
	__le16	version;	/* the highest spoken; the lower of the two holds */
	__le16	flags;		/* PERFNET_HELLO_* */
	__le32	caps;		/* PERFNET_CAP_*; unknown bits are ignored */
	__u8	nonce[32];
	__u8	boot_id[PERFNET_ID_SIZE];	/* the target's */
	__u8	resume[PERFNET_ID_SIZE];	/* the caller's recording, or zeros */
};

enum perfnet_label {
	PERFNET_LABEL_HOST_PROOF	= 1,
	PERFNET_LABEL_TARGET_PROOF	= 2,
	PERFNET_LABEL_HOST_KEY		= 3,	/* seals the host's frames */
	PERFNET_LABEL_TARGET_KEY	= 4,
};

/*
 * One-time grants
 * ---------------
 * Root opens this file in /proc and writes, in one piece, "ADDR KEY": where to
 * listen (port 0 for any free one) and 64 hex digits. It then reads "port N\n",
 * and a further read waits until the grant is over. The key lets in one host,
 * which may resume its recording and never has PERFNET_GRANT_EXEC. The grant is
 * over when that host has left, when none came in 60 s, or when the file is
 * closed, which ends the recording as rmmod would.
 */
#define PERFNET_ONCE_NAME		"perfnet-once"

/*
 * Frames
 * ------
 * A header, @len bytes of payload and, on a keyed link, a seal. The bulk
 * frames, DATA and FILE, have no seal.
 */
#define PERFNET_FRAME_OPTIONAL		(1 << 0)	/* skip if the type is unknown */

struct perfnet_frame {
	__le32	len;
	__le16	type;
	__le16	flags;
};

struct perfnet_seal {
	__le64	seq;			/* counts sealed frames each way, from 0 */
	__u8	mac[PERFNET_MAC_SIZE];	/* over header, payload and @seq */
};

/*
 * Each request gets one REPLY or ERROR, in order; DATA, ROUND and STATE may
 * come between. Any request may be repeated after a resume. "text" is a
 * NUL-terminated string, "bytes" is all the rest of the payload.
 */
enum perfnet_type {
	/* From the host. No reply. */
	PERFNET_ACK		= 1,	/* position[]; empty as a heartbeat */

	/* Requests that need no recording.   request -> reply */
	PERFNET_INFO		= 2,	/* -> info */
	PERFNET_OPTIONS		= 3,	/* -> 4 texts: events, freq, callgraph, record; origin */
	PERFNET_STATUS		= 4,	/* -> bytes of /proc/perfnet */
	PERFNET_META		= 5,	/* text path -> bytes */
	PERFNET_META_LIST	= 6,	/* text path -> a line for each entry */
	PERFNET_KALLSYMS	= 7,	/* value address -> value next, symbol lines */
	PERFNET_BEGIN		= 8,	/* begin -> */
	PERFNET_END		= 9,	/* text, empty or why it failed -> */

	/* Requests within a recording. */
	PERFNET_RESUME		= 16,	/* position[] of all that is written -> */
	PERFNET_CLOCK		= 17,	/* -> clock, value CLOCK_MONOTONIC if CAP_NAMES */
	PERFNET_MODULES		= 18,	/* -> module[] */
	PERFNET_MODULE_SYMBOLS	= 19,	/* value serial -> symbol lines */
	PERFNET_FOLLOW		= 20,	/* follow, __le32 pid[] -> */
	PERFNET_OPEN		= 21,	/* open, ... -> slot[] */
	PERFNET_ENABLE		= 22,	/* range -> */
	PERFNET_RUNNING		= 23,	/* -> ; set-up is over, insmod may return */
	PERFNET_WALK		= 24,	/* cursor -> cursor, perf records */
	PERFNET_FLUSH		= 25,	/* -> ; after one more pass over the rings */
	PERFNET_STOP		= 26,	/* -> ; after the last ring byte */
	PERFNET_COUNTS		= 27,	/* range -> count[] */
	PERFNET_HOLD		= 28,	/* hold, text path -> held, inode if CAP_NAMES */
	PERFNET_READ		= 29,	/* read -> a FILE frame in place of REPLY */
	PERFNET_RELEASE		= 30,	/* value handle -> */
	PERFNET_SPAWN		= 31,	/* texts argv -> spawned; waits before exec */
	PERFNET_EXEC		= 32,	/* -> ; lets it go */
	PERFNET_SIGNAL		= 33,	/* value 2, 9 or 15 -> ; descendants too */
	PERFNET_OUTPUT		= 34,	/* position -> bytes; frees those before it */
	PERFNET_PROBE		= 35,	/* probe, text name, text place -> text group */
	PERFNET_IDENTIFY	= 36,	/* text path of an ELF file -> bytes build-id */
	PERFNET_SNAPSHOT	= 37,	/* value number -> ; after the backward rings */
	PERFNET_KSYMBOL		= 38,	/* value address -> a symbol line, or nothing */

	/* Within a recording, once STATE has had the flag of the same name. */
	PERFNET_URGENT		= 39,	/* -> value handle[] of the files to fetch now */
	PERFNET_GAPS		= 40,	/* -> gap[] */

	/* Within a recording, before its first OPEN. */
	PERFNET_RINGS		= 41,	/* rings -> ; ETIME if the clock is too coarse */

	/* Within a recording, once STATE has had the flag TABLES. */
	PERFNET_WANTED		= 42,	/* -> for each file: value number, an MMAP2 as in WALK */
	PERFNET_TABLE		= 43,	/* table_piece, bytes -> ; ENOMEM if it does not fit */

	/* Within a recording. */
	PERFNET_BLOCKED		= 44,	/* __le32 tid[] -> value time, blocked[] */
	PERFNET_DISABLE		= 45,	/* range -> ; ENABLE undoes it */
	PERFNET_THREAD_COUNTS	= 46,	/* range -> thread_count[] */
	PERFNET_TASKS		= 47,	/* __le32 flags, __le32 tid[] -> task[] */
	PERFNET_USER		= 48,	/* text name -> value uid, by /etc/passwd */
	PERFNET_CGROUP		= 49,	/* text name -> value id, a line for each child */
	PERFNET_TIMES		= 50,	/* -> times of the command, which has exited */
	PERFNET_LOSSES		= 51,	/* -> ring_loss[] ; needs BEGIN_RING_LOSS */

	/* From the target. */
	PERFNET_REPLY		= 128,
	PERFNET_ERROR		= 129,	/* value errno, text sentence */
	PERFNET_DATA		= 130,	/* position of the first byte, whole records */
	PERFNET_ROUND		= 131,	/* value time, position[] of every ring's head */
	PERFNET_STATE		= 132,	/* state, whenever it changes */
	PERFNET_FILE		= 133,	/* bytes; none at the end of the file */
};

/*
 * A symbol line is "ADDRESS SIZE NAME\n", the numbers in hex. A module's
 * addresses count from its @start. KALLSYMS ends with a next of 0. KSYMBOL
 * gives the BPF function that has the address; for address 0, a symbol of the
 * kernel's that is no function.
 */

struct perfnet_value {
	__le64	value;
};

/* The kind of a ring is a sum of these. */
#define PERFNET_RING_BACKWARD		(1 << 0)
#define PERFNET_RING_COMPACT		(1 << 1)	/* has the records of compact.h */
#define PERFNET_RING_KINDS		4

/*
 * A ring's number is its CPU's, plus its kind times PERFNET_MAX_CPUS.
 * For OUTPUT it is 1 for stdout and 2 for stderr. Positions count bytes from
 * the start of the recording, and an ack's lies on a record boundary.
 */
struct perfnet_position {
	__le32	ring;
	__le32	reserved;
	__le64	pos;
};

/* As OUTPUT's position, this closes the stream, so that its writers get SIGPIPE. */
#define PERFNET_OUTPUT_CLOSE		0xffffffffffffffffULL

/* Where SPAWN looks for a program whose name has no slash. */
#define PERFNET_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#define PERFNET_SPAWN_SELINUX		(1 << 0)	/* it is enforcing */

/* An older target sends only @pid. */
struct perfnet_spawned {
	__le64	pid;
	__le64	flags;
};

#define PERFNET_GRANT_PROBES		(1 << 0)
#define PERFNET_GRANT_EXEC		(1 << 1)

/* Replies may grow at the end. */
struct perfnet_info {
	__le64	text;		/* the kernel's _stext */
	__le32	page_size;
	__le32	nr_cpus;	/* the highest possible CPU, plus one */
	__le32	grant;		/* PERFNET_GRANT_* */
	__le32	sender;		/* pid of the thread that serves this link */
	char	hostname[72];
	char	release[72];
	char	machine[72];
};

/* A value with these flags may follow. They say what the target's kernel is too old for. */
#define PERFNET_LACKS_LOST_COUNT	(1 << 0)	/* PERF_FORMAT_LOST */
#define PERFNET_LACKS_BUILD_IDS		(1 << 1)	/* attr.build_id */

/*
 * The texts of OPTIONS may be followed by a value with these flags, which say how
 * the place where they were given differs from init's, and then by id_pair[].
 */
#define PERFNET_ORIGIN_PIDS		(1 << 0)	/* record=: its pid namespace */
#define PERFNET_ORIGIN_CGROUPS		(1 << 1)	/* record=: its cgroup namespace */
#define PERFNET_ORIGIN_ROOT		(1 << 2)	/* record= or events=: its root */

/* A number in record= that is the id of a task there, and that task's id in all else. */
struct perfnet_id_pair {
	__le32	inner;
	__le32	outer;
};

#define PERFNET_BEGIN_CLOCKID		(1 << 0)	/* else perf's own clock */
#define PERFNET_BEGIN_NO_DELAY		(1 << 1)	/* send each event at once */
#define PERFNET_BEGIN_EXEC_FLUSH	(1 << 2)	/* send soon after new code */
#define PERFNET_BEGIN_RING_LOSS		(1 << 3)	/* with rings, if LACKS_LOST_COUNT */

struct perfnet_begin {
	__u8	id[PERFNET_ID_SIZE];	/* random; another id ends the present one */
	__le32	flags;
	__le32	clockid;
	__le32	ring_pages;	/* a power of two; 0 for counting only */
	__le32	backward_pages;	/* the same, for events with write_backward */
	__le32	resume_ms;	/* how long the recording outlives a cut link */
	__le32	reserved;
};

/* Replaces BEGIN's two sizes. A compact ring needs perf's of the same direction beside it. */
struct perfnet_rings {
	__le32	pages[PERFNET_RING_KINDS];
};

struct perfnet_clock {
	__le64	time;		/* the recording's clock, in ns */
	__le64	wall;		/* CLOCK_REALTIME at that moment */
};

/* A module that is loaded, or was during the recording. */
struct perfnet_module {
	__le64	serial;
	__le64	start;		/* of its text */
	__le64	size;
	__le64	loaded;		/* time; 0 if before the recording */
	__le64	unloaded;	/* time; 0 if still there */
	__u8	digest[16];	/* of its symbols, which need fetching only once */
	char	name[64];
};

#define PERFNET_FOLLOW_THREADS		(1 << 0)	/* the ids name threads */
#define PERFNET_FOLLOW_CHILDREN		(1 << 1)	/* add what they fork */
/* Each of these two stands alone, and tests a task at each sample. */
#define PERFNET_FOLLOW_NAMES		(1 << 2)	/* in place of ids, names of processes */
#define PERFNET_FOLLOW_USER		(1 << 3)	/* the one id is an effective uid */

#define PERFNET_NAME_SIZE		16		/* with a NUL, and padded with more */
#define PERFNET_MAX_NAMES		16

/* Sent again, it keeps the first ids and forgets their children so far. */
struct perfnet_follow {
	__le32	flags;
	__le32	reserved;
};

#define PERFNET_OPEN_FOLLOW		(1 << 0)	/* sample only followed tasks */
#define PERFNET_OPEN_MARKER		(1 << 1)	/* receives /dev/perfnet's data */
#define PERFNET_OPEN_PARTIAL		(1 << 2)	/* some CPUs may lack the event */
#define PERFNET_OPEN_ONE_ID		(1 << 3)	/* a CPU's threads share an id */
#define PERFNET_OPEN_COMPACT		(1 << 4)	/* the module writes its samples */
/* With COMPACT. Its samples have a user stack of up to sample_max_stack frames; see unwind.h. */
#define PERFNET_OPEN_UNWIND		(1 << 5)
#define PERFNET_NO_LEADER		0xffffffff

/*
 * Followed by the perf_event_attr, __le32 cpu[nr_cpus], __le32 tid[nr_tids],
 * text filter and text cgroup. No CPUs means any; no threads means all.
 * Events are numbered in the order they open, and group leaders start
 * disabled. A CPU that is offline joins when it comes up.
 */
struct perfnet_open {
	__le32	index;
	__le32	leader;		/* an earlier index with the same CPUs and threads */
	__le32	flags;
	__le32	attr_size;
	__le32	nr_cpus;
	__le32	nr_tids;
};

/* One for each CPU and, within it, each thread. The id never changes. */
struct perfnet_slot {
	__le64	id;
	__le32	error;		/* why it is not open, or 0 */
	__le32	reserved;
};

struct perfnet_range {
	__le32	first;
	__le32	count;
};

/* One for each event of the range and each of its CPUs, threads added up. */
struct perfnet_count {
	__le64	value;
	__le64	enabled;
	__le64	running;
	__le64	lost;
};

#define PERFNET_LOSS_INEXACT		(1 << 0)	/* more may have been lost */

/*
 * With LACKS_LOST_COUNT, a count has only what the module's writer has lost. A forward ring of
 * perf's tells its own losses in LOST records, each of which waits for another record. So after
 * STOP, LOSSES gives each such ring one of at most PERFNET_BARE_RECORD bytes. Neither that nor
 * its LOST has a trailer. A backward ring overwrites its LOST records, so the target adds them
 * up in @lost. The reply has one of these for each ring of perf's.
 */
struct perfnet_ring_loss {
	__le32	ring;
	__le32	flags;
	__le64	lost;
};

#define PERFNET_BARE_RECORD		24

/* One for each open slot of the range. A thread's count includes what its children inherited. */
struct perfnet_thread_count {
	__le32	index;
	__le32	tid;
	__le64	value;
	__le64	enabled;
	__le64	running;
};

#define PERFNET_TASKS_NAMESPACES	(1 << 0)
#define PERFNET_MAX_TASKS		256	/* in one request */
#define PERFNET_NR_NAMESPACES		7
#define PERFNET_UNKNOWN_UID		0xffffffff

/* One for each tid. The namespaces are in the order of PERF_RECORD_NAMESPACES, 0 if unknown. */
struct perfnet_task {
	__le32	tid;
	__le32	uid;		/* the effective one; unknown if the task has ended */
	struct {
		__le64	device;
		__le64	inode;
	} namespaces[PERFNET_NR_NAMESPACES];
};

/* In ns, and with those of the children that it waited for. */
struct perfnet_times {
	__le64	user;
	__le64	system;
};

/* An event's CPU came online. The event missed its first moments, or with @error all the rest. */
struct perfnet_gap {
	__le32	index;
	__le32	cpu;
	__le32	error;
	__le32	reserved;
};

#define PERFNET_WALK_TIMED		(1 << 0)	/* give every task a time */
#define PERFNET_WALK_NO_MAPS		(1 << 1)
#define PERFNET_WALK_DATA_MAPS		(1 << 2)	/* not only executable ones */
/* The three bytes after a build-id's size tell files apart: they are a hash of the inode. */
#define PERFNET_WALK_TAGS		(1 << 3)

enum perfnet_walk_phase {
	PERFNET_WALK_PROCESSES,		/* FORK, COMM and MMAP2 */
	PERFNET_WALK_THREADS,		/* FORK and COMM */
	PERFNET_WALK_DONE,
};

/*
 * Start with @phase, @pid and @address zero, and send back what the reply
 * holds. The records have no sample_id trailer. A FORK's time holds for the
 * task's other records; it is 0 for a task older than the recording. Unless
 * NO_MAPS is set, a FILE frame may come in place of REPLY.
 */
struct perfnet_cursor {
	__le32	flags;
	__le32	only;		/* a thread of the one process to walk, or 0 */
	__le32	phase;
	__le32	pid;
	__le64	address;
	__le32	skipped;	/* processes whose maps stayed locked */
	__le32	reserved;
};

enum perfnet_hold_kind {
	PERFNET_HOLD_MAPPED,	/* the ELF file that @pid executes at @address */
	PERFNET_HOLD_PATH,	/* the path in @pid's root, if it has @build_id */
	PERFNET_HOLD_VDSO,	/* @pid's vDSO; for pid 0, the native one */
	PERFNET_HOLD_JIT,	/* @pid's /tmp/perf-PID.map */
	PERFNET_HOLD_AGAIN,	/* the handle in @address, as it is now */
	PERFNET_HOLD_DUMP,	/* @pid's jitdump with @inode: at @address, or the path */
	PERFNET_HOLD_TMP,	/* @pid's /tmp, which has no bytes; changed is @pid's start */
	PERFNET_HOLD_JIT_IN,	/* the map, in the TMP whose handle is in @address */
	PERFNET_HOLD_DEBUG,	/* the path, if it is the debug file of that handle */
	PERFNET_HOLD_PROBED,	/* the ELF file at the path; needs GRANT_PROBES */
	PERFNET_HOLD_UNCHANGED,	/* the path in @pid's root, if it is what an MMAP2 described */
};

/*
 * A mapped file must have @build_id or, with none given, @inode. DEBUG looks in
 * the root that its program was found in, or in init's if @pid is 1. While it
 * is working out a checksum it fails with EINPROGRESS, and is to be repeated.
 * The handle of a deleted file that the target had to let go gives EIDRM.
 */
struct perfnet_hold {
	__le32	kind;
	__le32	pid;
	__le64	address;
	__le64	inode;
	__u8	build_id_size;
	__u8	reserved[3];
	__u8	build_id[PERFNET_BUILD_ID_SIZE];
};

/* For UNCHANGED, this follows the path. The kind is served only with LACKS_BUILD_IDS. */
struct perfnet_mapping {
	__le32	major, minor;
	__le64	generation;
	__le64	time;		/* of the record; the file has not changed since */
};

struct perfnet_held {
	__le64	handle;
	__le64	size;
	__le64	changed;	/* the file's mtime, in ns */
	__u8	build_id_size;
	__u8	reserved[3];
	__u8	build_id[PERFNET_BUILD_ID_SIZE];
};

struct perfnet_inode {
	__le64	device;
	__le64	number;
	__le64	ctime;		/* in ns */
	__le64	clock_offset;	/* of a DUMP's process: its time namespace's, in ns */
};

struct perfnet_read {
	__le64	handle;
	__le64	offset;
	__le32	len;
	__le32	reserved;
};

#define PERFNET_PROBE_USER		(1 << 0)
#define PERFNET_PROBE_RETURN		(1 << 1)

/* The place, with its fetch arguments, is in the kernel's syntax. */
struct perfnet_probe {
	__le32	index;		/* probes are numbered as events are */
	__le32	flags;
};

/*
 * The pieces of a table come in order. The first takes its file off the list that WANTED gives.
 * A @size of 0 says that there is no table yet, and then a later sample may want it again.
 */
struct perfnet_table_piece {
	__le32	number;
	__le32	size;		/* of the whole table */
	__le32	offset;
	__le32	reserved;
};

#define PERFNET_BLOCKED_MAX_DUMP	(40 << 10)

/*
 * The reply has one for each of the first few tids, and for one at least. Each is followed by a
 * struct perfnet_dump with its registers and groups, and by the text of /proc/TID/stack. Either
 * may be empty. They were read before the reply's time, and hold only if the thread did not run.
 */
struct perfnet_blocked {
	__le32	tid;
	__le32	dump_size;
	__u8	state;		/* the letter in /proc/TID/stat; X if it has ended */
	__u8	reserved[7];
};

#define PERFNET_STATE_ENDING		(1 << 0)	/* rmmod: please finish */
#define PERFNET_STATE_GONE		(1 << 1)	/* the followed tasks ended */
#define PERFNET_STATE_EXITED		(1 << 2)	/* @status is valid */
#define PERFNET_STATE_URGENT		(1 << 3)	/* held files may have to be let go */
#define PERFNET_STATE_GAPS		(1 << 4)	/* a CPU came online */
#define PERFNET_STATE_UNINHERITED	(1 << 5)	/* for want of memory, a task got no events */
#define PERFNET_STATE_TABLES		(1 << 6)	/* samples need unwind tables */

struct perfnet_state {
	__le32	flags;
	__le32	status;		/* as from wait(2), or -errno if exec failed */
	__le64	modules;	/* changes when one is loaded or unloaded */
	__le64	output[2];	/* bytes so far on the command's stdout and stderr */
};

#endif /* _UAPI_PERFNET_WIRE_H */
