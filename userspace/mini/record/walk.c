// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "mini/fetch/find.h"
#include "mini/proc.h"
#include "mini/record/walk.h"
#include "lib/records.h"

/* Rings and acks wait for a piece. */
#define PIECE		(256 << 10)
#define PIECE_MS	20

/* A start time comes before the FORK record, and is rounded down to a tick. */
#define YOUNG_MARGIN_NS	(110 * NS_PER_MS)

#define KNOWN_FILES	2048

/* Build-ids cost the most, so they are cached for the length of a walk. */
struct known_file {
	u64 device, inode;
	u64 name_hash;		/* the subvolumes of btrfs share device and inode numbers */
	struct perfnet_build_id id;
};

struct piece {
	struct walk *walk;
	struct timebase *timebase;
	struct perfnet_buffer *out;
	u32 flags;
	u32 pid;
	u64 address;		/* not 0 while within a process's maps */
};

void walk_init(struct walk *walk)
{
	walk->began = clock_ns(CLOCK_BOOTTIME);
}

void walk_free(struct walk *walk)
{
	perfnet_buffer_free(&walk->pids);
	free(walk->files);
	walk->files = NULL;
}

static struct perfnet_build_id build_id_of(struct walk *walk, u32 tid, const struct map *map)
{
	struct known_file wanted = { (u64)map->major << 32 | map->minor, map->inode, 1, {} };
	struct known_file *known;
	scoped_fd fd = -1;

	for (const char *c = map->name; *c; c++)
		wanted.name_hash = wanted.name_hash * 31 + (u8)*c;
	known = &walk->files[(wanted.name_hash + wanted.inode) % KNOWN_FILES];
	if (known->device == wanted.device && known->inode == wanted.inode &&
	    known->name_hash == wanted.name_hash)
		return known->id;

	/* A failure may be this process's alone, as when it has just ended. */
	fd = find_open_mapped(tid, map);
	if (fd >= 0 && !find_build_id(fd, &wanted.id))
		*known = wanted;
	return wanted.id;
}

static void put_map(struct piece *piece, u32 tid, const struct map *map)
{
	struct perfnet_mmap2_record record = {
		.header.type = PERF_RECORD_MMAP2,
		.header.misc = PERF_RECORD_MISC_USER,
		.pid = piece->pid,
		.tid = piece->pid,
		.start = map->start,
		.len = map->end - map->start,
		.pgoff = map->offset,
		.major = map->major,
		.minor = map->minor,
		.inode = map->inode,
		.prot = map->prot,
		.flags = map->shared ? MAP_SHARED : MAP_PRIVATE,
	};
	struct perfnet_build_id id = {};

	if (!(map->prot & PROT_EXEC))
		record.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (map->inode)
		id = build_id_of(piece->walk, tid, map);
	if (id.size) {
		record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.id = id;
		if (piece->flags & PERFNET_WALK_TAGS)
			perfnet_tag_id(&record.id, (u64)map->major << 32 | map->minor, map->inode);
	}
	perfnet_put_record(piece->out, &record, sizeof(record), map->name);
}

/* Returns false if the piece is full. It takes no more than that, as each try reads all before. */
static bool put_maps(struct piece *piece)
{
	u32 tid = proc_live_thread(piece->pid);
	scoped_fd fd = file_open(O_RDONLY, "/proc/%u/maps", tid);
	struct lines lines;
	struct map map;

	for (lines_init(&lines, fd); proc_next_map(&lines, &map);) {
		if (map.start < piece->address || !strcmp(map.name, "[vsyscall]") ||
		    !(map.prot & PROT_EXEC || piece->flags & PERFNET_WALK_DATA_MAPS))
			continue;
		put_map(piece, tid, &map);
		piece->address = map.end;
		if (piece->out->len > 2 * PIECE)
			return false;
	}
	return true;
}

/*
 * A task born during the recording gets a time from before it is read. That
 * puts its own maps after its live FORK, which lends it those of its parent.
 */
static void put_task(struct piece *piece, u32 tid)
{
	u64 time = timebase_now(piece->timebase);
	struct task task;

	if (!proc_task(tid, &task))
		return;
	if (task.started + YOUNG_MARGIN_NS <= piece->walk->began &&
	    !(piece->flags & PERFNET_WALK_TIMED))
		time = 0;
	perfnet_put_task(piece->out, piece->pid, tid, task.parent, time, task.comm);
}

/* /proc lists threads by process, so they follow it at once and need no phase of their own. */
static bool put_process(struct piece *piece)
{
	struct perfnet_buffer tids = {};
	const u32 *tid;

	if (!piece->address)
		put_task(piece, piece->pid);
	if (!(piece->flags & PERFNET_WALK_NO_MAPS) && !put_maps(piece))
		return false;

	proc_list(piece->pid, &tids);
	tid = (const u32 *)tids.data;
	for (size_t i = 0; i < tids.len / sizeof(*tid); i++) {
		if (tid[i] != piece->pid)
			put_task(piece, tid[i]);
	}
	piece->out->error = piece->out->error ?: tids.error;
	perfnet_buffer_free(&tids);
	return true;
}

/* Returns true at the end of the walk. Processes born meanwhile have live records. */
static bool put_processes(struct piece *piece)
{
	const u32 *pids = (const u32 *)piece->walk->pids.data;
	u64 deadline = now_ms() + PIECE_MS;

	for (size_t i = 0; i < piece->walk->pids.len / sizeof(*pids); i++) {
		if (pids[i] < piece->pid)
			continue;
		if (pids[i] > piece->pid)
			piece->address = 0;
		piece->pid = pids[i];
		if (!put_process(piece))
			return false;

		piece->pid++;
		piece->address = 0;
		if (piece->out->len > PIECE || now_ms() > deadline)
			return false;
	}
	return true;
}

static int start(struct walk *walk, u32 only)
{
	u32 process = only ? proc_process_of(only) : 0;

	walk_free(walk);
	walk->files = calloc(KNOWN_FILES, sizeof(*walk->files));
	if (!only)
		proc_list(0, &walk->pids);
	else if (process)
		perfnet_put(&walk->pids, &process, sizeof(process));
	return walk->files ? walk->pids.error : -ENOMEM;
}

int walk_piece(struct walk *walk, struct timebase *timebase, struct perfnet_request *req)
{
	struct piece piece = { .walk = walk, .timebase = timebase, .out = &req->out };
	struct perfnet_cursor cursor;
	int err = perfnet_get_cursor(req, &cursor);

	if (!err && (!cursor.pid || !walk->files))
		err = start(walk, le32toh(cursor.only));
	perfnet_put(&req->out, &cursor, sizeof(cursor));
	if (err || req->out.error)
		return err;

	timebase_sync(timebase);
	piece.flags = le32toh(cursor.flags);
	piece.pid = le32toh(cursor.pid);
	piece.address = le64toh(cursor.address);
	if (cursor.phase || put_processes(&piece)) {
		cursor.phase = htole32(PERFNET_WALK_DONE);
		walk_free(walk);
	}
	cursor.pid = htole32(piece.pid);
	cursor.address = htole64(piece.address);
	memcpy(req->out.data, &cursor, sizeof(cursor));
	return 0;
}
