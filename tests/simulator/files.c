// SPDX-License-Identifier: GPL-2.0
/* Files, and the requests that each system serves in its own way. They check the core's guards. */
#include <elf.h>

#include "core/conn.h"
#include "core/session_list.h"
#include "file.h"

struct perfnet_chunk {
	size_t len;
	u8 bytes[256];
};

static const struct program {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Nhdr note;
	char owner[4], id[4];
} program = {
	.header = { .e_ident = ELFMAG "\2", .e_type = ET_DYN, .e_phoff = 64, .e_phnum = 1 },
	.segment = { .p_type = PT_NOTE, .p_offset = 120, .p_filesz = 20 },
	.note = { 4, 4, NT_GNU_BUILD_ID },
	.owner = "GNU",
	.id = "id!",
};

static const u32 jitdump[] = { 0x4a695444, 1, 40, 0, 0, 1 };

static void check_plain(const char *path)
{
	size_t len = strlen(path);

	assert(!strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../"));
	assert(len < 3 || strcmp(path + len - 3, "/..") != 0);
}

static void check_meta_path(const char *path)
{
	check_plain(path);
	assert(strstr(path, "sys/") == path || strstr(path, "proc/") == path ||
	       strstr(path, "tracing/") == path);
}

int perfnet_os_meta_read(const char *path, struct perfnet_buffer *out, struct perfnet_request *req)
{
	check_meta_path(path);
	perfnet_printf(out, "%d\n", SIM_PROBE_PMU);
	return out->error;
}

int perfnet_os_meta_list(const char *path, struct perfnet_request *req)
{
	check_meta_path(path);
	return 0;
}

int perfnet_os_meta_append(const char *path, const char *line, struct perfnet_request *req)
{
	assert(sim_settings & SIM_KEYED);
	assert(strchr(line, '\n') == line + strlen(line) - 1 && !strchr(line, '#'));
	return strchr(line, '!') ? -EINVAL : 0;
}

int perfnet_os_process(struct perfnet_process *process)
{
	process->uid = process->pid / 2;
	return process->pid < 8 ? 0 : -ESRCH;
}

int perfnet_os_vdso(u32 pid, struct perfnet_buffer *image)
{
	perfnet_put(image, &program, sizeof(program) - pid % 2);
	return image->error;
}

static struct file *open_inode(u64 inode, bool is_folder)
{
	struct file *file = perfnet_alloc(sizeof(*file));

	if (!file)
		return ERR_PTR(-ENOMEM);
	*file = (struct file) { .inode = inode, .is_folder = is_folder };
	return file;
}

struct file *perfnet_os_open_folder(u32 pid, const char *path)
{
	return pid < 8 ? open_inode(1000 + pid, true) : ERR_PTR(-ESRCH);
}

struct file *perfnet_os_open_subfolder(struct file *folder, const char *name)
{
	assert(folder->is_folder && *name && !strchr(name, '/'));
	return open_inode(strlen(name), true);
}

struct file *perfnet_os_open_in(struct file *folder, const char *path, bool follow_last_link)
{
	assert(folder->is_folder);
	return *path ? open_inode(strlen(path), false) : ERR_PTR(-ENOENT);
}

struct file *perfnet_os_open_mapped(u32 pid, u64 address)
{
	return address ? open_inode(address, false) : ERR_PTR(-ESTALE);
}

struct file *perfnet_os_open_cgroup(const char *path)
{
	check_plain(path);
	return strstr(path, "/unified/") ? open_inode(0, true) : ERR_PTR(-ENOENT);
}

void perfnet_os_file_close(struct file *file)
{
	free(file);
}

int perfnet_os_file_check(struct file *file)
{
	return file->is_folder ? -ENOEXEC : 0;
}

int perfnet_os_file_stat(struct file *file, struct perfnet_file_stat *stat)
{
	*stat = (struct perfnet_file_stat) {
		.inode = file->inode,
		.size = sizeof(program),
		.mode = file->inode % 7 ? 0755 : 0700,
	};
	return 0;
}

struct perfnet_fs perfnet_os_file_fs(struct file *file)
{
	return (struct perfnet_fs) { .id = file->inode % 3 };
}

struct perfnet_space perfnet_os_file_space(struct file *file)
{
	return (struct perfnet_space) { 64 * sizeof(program), 2 * sizeof(program) };
}

bool perfnet_os_file_is_mapped(struct file *file, u32 pid, u64 address)
{
	return false;
}

bool perfnet_os_file_same(struct file *a, struct file *b)
{
	return a->inode == b->inode;
}

bool perfnet_os_file_has_inode(struct file *file, u64 number)
{
	return file->inode == number;
}

bool perfnet_os_file_is_inode(struct file *file, u64 number,
			      const struct perfnet_mapping *mapping __always_unused)
{
	return file->inode == number;
}

long perfnet_os_file_read(void *file, void *to, size_t len, u64 offset)
{
	bool is_dump = ((struct file *)file)->inode % 2;
	size_t size = is_dump ? sizeof(jitdump) : sizeof(program);

	assert(!((struct file *)file)->is_folder);
	if (offset >= size)
		return 0;
	len = min(len, size - offset);
	memcpy(to, (is_dump ? (const u8 *)jitdump : (const u8 *)&program) + offset, len);
	return len;
}

struct perfnet_chunk *perfnet_os_file_chunk(struct file *file, u64 offset, size_t len)
{
	struct perfnet_chunk *chunk = perfnet_alloc(sizeof(*chunk));

	assert(len <= PERFNET_MAX_READ && offset <= PERFNET_MAX_FILE);
	if (!chunk)
		return ERR_PTR(-ENOMEM);
	chunk->len = perfnet_os_file_read(file, chunk->bytes, len, offset);
	return chunk;
}

int perfnet_os_send_chunk(struct perfnet_conn *conn, struct perfnet_chunk *chunk)
{
	int err = perfnet_conn_send(conn, PERFNET_FILE, chunk->bytes, chunk->len, false);

	free(chunk);
	return err;
}

void perfnet_os_info(struct perfnet_info *info)
{
	info->nr_cpus = cpu_to_le32(SIM_CPUS);
}

void perfnet_os_status(struct perfnet_buffer *out)
{
	perfnet_sessions_show(out);
}

int perfnet_os_follow(struct perfnet_request *req, u32 flags)
{
	return perfnet_get_le32(&req->in) ? 0 : -ESRCH;
}

int perfnet_os_walk(struct perfnet_request *req, struct perfnet_walk *walk)
{
	walk->phase = PERFNET_WALK_DONE;
	return 0;
}

/* The core has checked the size of the payload, so that a system need not. */
static int serve_empty(struct perfnet_request *req)
{
	assert(!req->in.left);
	return 0;
}

static int serve_value(struct perfnet_request *req)
{
	assert(req->in.left == sizeof(struct perfnet_value));
	return 0;
}

static int serve_recording(struct perfnet_request *req)
{
	assert(req->rec);
	return 0;
}

static int serve_command(struct perfnet_request *req)
{
	assert(req->rec && sim_settings & SIM_KEYED && sim_settings & SIM_ALLOW_EXEC);
	return 0;
}

#define SERVE(name, function) \
	int perfnet_os_serve_##name(struct perfnet_request *req) __attribute((alias(#function)))

SERVE(options, serve_empty);
SERVE(modules, serve_empty);
SERVE(wanted, serve_empty);
SERVE(table, serve_recording);
SERVE(kallsyms, serve_value);
SERVE(ksymbol, serve_value);
SERVE(module_symbols, serve_value);
SERVE(spawn, serve_command);
SERVE(exec, serve_command);
SERVE(signal, serve_command);
SERVE(output, serve_command);
SERVE(times, serve_command);
