// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "core/find.h"
#include "lib/records.h"
#include "mini/fetch/file.h"
#include "mini/record/recording.h"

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
	struct walk_cache *cache;
	struct timebase *timebase;
	struct perfnet_buffer *out;
	u32 flags;
	u32 pid;
	u64 address;		/* not 0 while within a process's maps */
};

void walk_cache_free(struct walk_cache *cache)
{
	perfnet_buffer_free(&cache->pids);
	free(cache->files);
	cache->files = NULL;
}

static struct perfnet_build_id build_id_of(struct walk_cache *cache, u32 tid, const struct map *map)
{
	struct known_file wanted = { (u64)map->major << 32 | map->minor, map->inode, 1, {} };
	struct known_file *known;
	struct file *file;

	for (const char *c = map->name; *c; c++)
		wanted.name_hash = wanted.name_hash * 31 + (u8)*c;
	known = &cache->files[(wanted.name_hash + wanted.inode) % KNOWN_FILES];
	if (known->device == wanted.device && known->inode == wanted.inode &&
	    known->name_hash == wanted.name_hash)
		return known->id;

	/* A failure may be this process's alone, as when it has just ended. */
	file = file_open_map(tid, map);
	if (IS_ERR(file))
		return wanted.id;
	if (!perfnet_file_build_id(file, &wanted.id))
		*known = wanted;
	perfnet_os_file_close(file);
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
		id = build_id_of(piece->cache, tid, map);
	if (id.size) {
		record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.id = id;
		if (piece->flags & PERFNET_WALK_TAGS)
			perfnet_tag_id(&record.id, (u64)map->major << 32 | map->minor, map->inode);
	}
	perfnet_put_record(piece->out, &record, sizeof(record), map->name);
}

/* Returns false if the piece is full. A piece is large, since each one reads the maps anew. */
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
	if (task.started + YOUNG_MARGIN_NS <= piece->cache->began &&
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
	const u32 *pids = (const u32 *)piece->cache->pids.data;
	u64 deadline = perfnet_os_now_ms() + PIECE_MS;

	for (size_t i = 0; i < piece->cache->pids.len / sizeof(*pids); i++) {
		if (pids[i] < piece->pid)
			continue;
		if (pids[i] > piece->pid)
			piece->address = 0;
		piece->pid = pids[i];
		if (!put_process(piece))
			return false;

		piece->pid++;
		piece->address = 0;
		if (piece->out->len > PIECE || perfnet_os_now_ms() > deadline)
			return false;
	}
	return true;
}

static int start_walk(struct walk_cache *cache, u32 only)
{
	u32 process = only ? proc_process_of(only) : 0;

	walk_cache_free(cache);
	cache->files = calloc(KNOWN_FILES, sizeof(*cache->files));
	if (!only)
		proc_list(0, &cache->pids);
	else if (process)
		perfnet_put(&cache->pids, &process, sizeof(process));
	return cache->files ? cache->pids.error : -ENOMEM;
}

int perfnet_os_walk(struct perfnet_request *req, struct perfnet_walk *cursor)
{
	struct perfnet_os_recording *os = req->rec->os;
	struct piece piece = {
		.cache = &os->walk,
		.timebase = &os->timebase,
		.out = &req->out,
		.flags = cursor->flags,
		.pid = cursor->pid,
		.address = cursor->address,
	};
	int err = cursor->pid && os->walk.files ? 0 : start_walk(&os->walk, cursor->only);

	if (err)
		return err;

	timebase_sync(&os->timebase);
	if (cursor->phase || put_processes(&piece)) {
		cursor->phase = PERFNET_WALK_DONE;
		walk_cache_free(&os->walk);
	}
	cursor->pid = piece.pid;
	cursor->address = piece.address;
	return 0;
}
