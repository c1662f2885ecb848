// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <dirent.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "mini/base/proc.h"

/* Counted as proc(5) does. */
enum { STAT_STATE = 3, STAT_PARENT = 4, STAT_THREADS = 20, STAT_STARTED = 22 };

/* The process's own stat would add up the times of all its threads. */
bool proc_task(u32 tid, struct task *task)
{
	u64 tick = NS_PER_S / sysconf(_SC_CLK_TCK);
	char text[1024], *name, *rest;

	file_text(text, sizeof(text), "/proc/%u/task/%u/stat", tid, tid);
	name = strchr(text, '(');
	rest = strrchr(text, ')');
	if (!name || !rest)
		return false;

	*rest++ = '\0';
	snprintf(task->comm, sizeof(task->comm), "%.15s", name + 1);
	for (int field = STAT_STATE; field <= STAT_STARTED; field++) {
		const char *word = next_word(&rest);

		if (field == STAT_STATE)
			task->state = *word;
		else if (field == STAT_PARENT)
			task->parent = strtoul(word, NULL, 10);
		else if (field == STAT_THREADS)
			task->nr_threads = strtoul(word, NULL, 10);
		else if (field == STAT_STARTED)
			task->started = strtoull(word, NULL, 10) * tick;
	}
	return true;
}

long long proc_status(u32 tid, const char *key, int nth)
{
	scoped_fd fd = file_open(O_RDONLY, "/proc/%u/status", tid);
	long long number = -1;
	struct lines lines;
	char *line;

	for (lines_init(&lines, fd); number < 0 && (line = lines_next(&lines));) {
		char *rest = (char *)text_field(line, key);

		for (int i = 0; i <= nth && isdigit((u8)rest[strspn(rest, " \t")]); i++)
			number = strtoll(rest, &rest, 10);
	}
	return number;
}

u32 proc_uid(u32 tid)
{
	return (u32)proc_status(tid, "Uid", 1);
}

int proc_namespace(u32 tid, const char *name, u64 *device, u64 *inode)
{
	scoped_fd fd = file_open(O_PATH, "/proc/%u/ns/%s", tid, name);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return MIN(fd, 0) ?: -errno;
	*device = status.st_dev;
	*inode = status.st_ino;
	return 0;
}

void proc_list(u32 pid, struct perfnet_buffer *ids)
{
	const struct dirent *entry;
	char path[32] = "/proc";
	DIR *folder;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%u/task", pid);
	folder = opendir(path);
	if (!folder) {
		if (errno == EMFILE || errno == ENOMEM)
			ids->error = -errno;
		return;
	}

	while ((entry = readdir(folder))) {
		u32 id = strtoul(entry->d_name, NULL, 10);

		if (id)
			perfnet_put(ids, &id, sizeof(id));
	}
	closedir(folder);
}

static bool is_live(u32 tid)
{
	char path[32], unused;

	snprintf(path, sizeof(path), "/proc/%u/root", tid);
	return readlink(path, &unused, 1) >= 0 || errno != ENOENT;
}

u32 proc_live_thread(u32 pid)
{
	struct perfnet_buffer tids = {};
	struct perfnet_reader in;
	u32 tid;

	if (!pid || is_live(pid))
		return pid;

	proc_list(pid, &tids);
	in = (struct perfnet_reader) { .next = tids.data, .left = tids.len };
	while (perfnet_get(&in, &tid, sizeof(tid)) && !is_live(tid))
		;
	perfnet_buffer_free(&tids);
	return tid ?: pid;
}

/* "START-END PERMS OFFSET MAJOR:MINOR INODE NAME" */
static bool parse_map(char *line, struct map *map)
{
	const char *perms;

	map->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	map->end = strtoull(line + 1, &line, 16);
	perms = next_word(&line);
	map->offset = strtoull(line, &line, 16);
	map->major = strtoul(line, &line, 16);
	if (*line != ':' || strlen(perms) < 4)
		return false;
	map->minor = strtoul(line + 1, &line, 16);
	map->inode = strtoull(line, &line, 10);

	map->prot = (perms[0] == 'r' ? PROT_READ : 0) | (perms[1] == 'w' ? PROT_WRITE : 0) |
		    (perms[2] == 'x' ? PROT_EXEC : 0);
	map->shared = perms[3] == 's';
	map->name = line + strspn(line, " ");
	if (!*map->name || !strncmp(map->name, "[anon", strlen("[anon")))
		map->name = "//anon";
	return true;
}

bool proc_next_map(struct lines *lines, struct map *map)
{
	char *line;

	while ((line = lines_next(lines)) && !parse_map(line, map))
		;
	return line;
}
