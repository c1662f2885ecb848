// SPDX-License-Identifier: GPL-2.0
/* What the core asks about a process: who it is, what it has mapped, and its vDSO. */
#include <sys/mman.h>

#include "mini/fetch/file.h"

#define LARGEST_VDSO	(256 << 10)

/* The file's first line is "monotonic SECONDS NANOSECONDS". */
static u64 process_clock_offset(u32 pid)
{
	char text[128], *next = text;
	u64 seconds;

	file_text(text, sizeof(text), "/proc/%u/timens_offsets", pid);
	next_word(&next);
	seconds = strtoll(next, &next, 10);
	return seconds * NS_PER_S + strtoull(next, NULL, 10);
}

int perfnet_os_process(struct perfnet_process *process)
{
	long long inner_pid = proc_status(process->pid, "NStgid", INT_MAX - 1);
	long long fsuid = proc_status(process->pid, "Uid", 3);
	struct task task = {};
	bool alive = proc_task(process->pid, &task);

	if (inner_pid > 0)
		process->inner_pid = inner_pid;
	if (fsuid >= 0)
		process->uid = fsuid;
	process->started = task.started;
	process->clock_offset = process_clock_offset(process->pid);
	return alive && fsuid >= 0 ? 0 : -ESRCH;
}

/* Finds the executable map at @address, or with an @address of 0 the vDSO. */
static int process_find_map(u32 tid, u64 address, struct lines *lines, struct map *map)
{
	scoped_fd fd = file_open(O_RDONLY, "/proc/%u/maps", tid);

	if (fd < 0)
		return fd == -ENOENT ? -ESRCH : fd;

	for (lines_init(lines, fd); proc_next_map(lines, map);) {
		if (address ? address >= map->start && address < map->end :
			      !map->inode && !strcmp(map->name, "[vdso]"))
			return map->prot & PROT_EXEC ? 0 : -ESTALE;
	}
	return -ESTALE;
}

struct file *perfnet_os_open_mapped(u32 pid, u64 address)
{
	u32 tid = proc_live_thread(pid);
	struct lines lines;
	struct file *file;
	struct map map;
	int err = address ? process_find_map(tid, address, &lines, &map) : -ESTALE;

	if (err || !map.inode)
		return ERR_PTR(err ?: -ESTALE);

	file = file_open_map(tid, &map);
	if (!IS_ERR(file))
		file->mapped_inode = map.inode;
	return file;
}

bool perfnet_os_file_is_mapped(struct file *file, u32 pid, u64 address)
{
	struct lines lines;
	struct map map;

	return address && !process_find_map(proc_live_thread(pid), address, &lines, &map) &&
	       perfnet_os_file_has_inode(file, map.inode);
}

/* The memory is opened first: after an exec it reads as empty, never as the new program's. */
int perfnet_os_vdso(u32 pid, struct perfnet_buffer *image)
{
	u32 tid = pid ? proc_live_thread(pid) : (u32)getpid();
	scoped_fd memory = file_open(O_RDONLY, "/proc/%u/mem", tid);
	struct lines lines;
	struct map map;
	int err = process_find_map(tid, 0, &lines, &map) ?: MIN(memory, 0);
	long len;

	if (err)
		return err;

	len = MIN(map.end - map.start, LARGEST_VDSO);
	if (!perfnet_reserve(image, len))
		return image->error;
	if (pread(memory, image->data, len, map.start) != len)
		return -ESRCH;
	image->len = len;
	return 0;
}
