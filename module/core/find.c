// SPDX-License-Identifier: GPL-2.0
#include "compat/magic.h"
#include "core/find.h"
#include "core/jit.h"
#include "core/recording.h"

#define NS_IN_S	1000000000U
#define TICK_NS	(NS_IN_S / 50)

bool perfnet_fs_is_remote(u32 magic)
{
	return magic == NFS_SUPER_MAGIC || magic == V9FS_MAGIC || magic == CEPH_SUPER_MAGIC ||
	       magic == CIFS_SUPER_MAGIC || magic == SMB2_SUPER_MAGIC || magic == AFS_FS_MAGIC ||
	       magic == OCFS2_SUPER_MAGIC || magic == FUSE_SUPER_MAGIC;
}

int perfnet_file_build_id(struct file *file, struct perfnet_build_id *id)
{
	int err = perfnet_os_file_check(file);

	memset(id, 0, sizeof(*id));
	if (err)
		return err == -ENODATA ? -ENOEXEC : err;
	return perfnet_elf_build_id(perfnet_os_file_read, file, id);
}

struct file *perfnet_open_regular(u32 pid, const char *path, bool follow_last_link)
{
	struct file *root = perfnet_os_open_folder(pid, "/");
	struct file *file;

	if (IS_ERR(root))
		return root;
	file = perfnet_os_open_in(root, path, follow_last_link);
	perfnet_os_file_close(root);
	return file;
}

/* Takes over @file, which may be an error. */
static int perfnet_keep_elf(struct perfnet_held_file *found, struct file *file)
{
	return perfnet_keep_file(&found->file, file) ?: perfnet_file_build_id(file, &found->id);
}

static int perfnet_keep_root(struct perfnet_held_file *found, u32 pid)
{
	return perfnet_keep_file(&found->folder, perfnet_os_open_folder(pid, "/"));
}

static bool perfnet_hold_names(const struct perfnet_hold *hold, const struct perfnet_build_id *id)
{
	return id->size && hold->build_id_size == id->size &&
	       !memcmp(hold->build_id, id->bytes, id->size);
}

static int perfnet_find_mapped(const struct perfnet_hold *hold, struct perfnet_held_file *found,
			       struct perfnet_request *req)
{
	u32 pid = le32_to_cpu(hold->pid);
	struct file *file = perfnet_os_open_mapped(pid, le64_to_cpu(hold->address));
	int err = perfnet_keep_file(&found->file, file);

	if (err)
		return err;
	if (!hold->build_id_size && !perfnet_os_file_has_inode(file, le64_to_cpu(hold->inode)))
		return -ESTALE;

	err = perfnet_file_build_id(file, &found->id);
	if (err == -EREMOTE)
		return perfnet_refuse(req, err, "it is on FUSE, which the module does not read");
	if (err)
		return err;
	if (hold->build_id_size && !perfnet_hold_names(hold, &found->id))
		return -ESTALE;

	/* The process may have ended just now. */
	return perfnet_keep_root(found, pid) ? perfnet_keep_root(found, 0) : 0;
}

static int perfnet_find_program(u32 pid, const char *path, struct perfnet_held_file *found)
{
	return perfnet_keep_root(found, pid) ?:
	       perfnet_keep_elf(found, perfnet_os_open_in(found->folder, path, true));
}

/* Whatever is wrong, the answer is the same, so that it tells nothing about other files. */
static int perfnet_find_by_path(const struct perfnet_hold *hold, const char *path,
				struct perfnet_held_file *found, struct perfnet_request *req)
{
	int err = perfnet_find_program(le32_to_cpu(hold->pid), path, found);

	if (err == -ENOMEM || (!err && perfnet_hold_names(hold, &found->id)))
		return err;
	return perfnet_refuse(req, -EACCES, "there is no ELF file with that build-id at that path");
}

/*
 * A file system rounds its times down: to a tick, or if it keeps no fractions, to two seconds. And
 * the wall clock may have been set since the change, so this also goes by what it would be if not.
 */
static bool perfnet_changed_within(const struct perfnet_recording *rec, struct file *file,
				   u64 ctime, u64 age)
{
	u64 slack = div_u64(ctime, NS_IN_S) * NS_IN_S == ctime ? 2 * NS_IN_S : TICK_NS;
	u64 elapsed = perfnet_os_clock_ns(CLOCK_MONOTONIC) - rec->began;
	u64 latest = perfnet_os_clock_ns(CLOCK_REALTIME) + slack;
	u64 unset = rec->began_realtime + elapsed + slack;

	/* The records may carry the wall clock, and then setting it back has shortened the age. */
	if (unset > latest + TICK_NS)
		age = max(age, elapsed);
	if (ctime <= unset && unset - ctime <= age + 2 * slack)
		return true;
	/* That is from before a board's clock was set back, or else by a server's own clock. */
	if (ctime > latest)
		return perfnet_fs_is_remote(perfnet_os_file_fs(file).magic);
	return latest - ctime <= age + 2 * slack;
}

static bool perfnet_mode_has(struct file *file, u32 bit)
{
	struct perfnet_file_stat stat;

	return !IS_ERR(file) && !perfnet_os_file_stat(file, &stat) && stat.mode & bit;
}

/*
 * Whether @path leads to @found with no link, and through modes that let everyone read it. A link
 * would skip the folders above its target, and a record's path has none. This cuts up @path.
 */
static bool perfnet_walk_as_anyone(const struct perfnet_held_file *found, char *path)
{
	struct file *at = perfnet_os_open_subfolder(found->folder, ".");
	bool may;

	while (path && perfnet_mode_has(at, 0001)) {
		const char *name = strsep(&path, "/");
		struct file *folder = at;

		at = path ? perfnet_os_open_subfolder(folder, *name ? name : ".") :
			    perfnet_os_open_in(folder, name, false);
		perfnet_os_file_close(folder);
		cond_resched();
	}

	may = !path && perfnet_mode_has(at, 0004) && perfnet_os_file_same(at, found->file);
	if (!IS_ERR(at))
		perfnet_os_file_close(at);
	return may;
}

static bool perfnet_all_may_read(const struct perfnet_held_file *found, const char *path)
{
	size_t size = strlen(path) + 1;
	char *copy = perfnet_alloc(size);
	bool may = copy && perfnet_walk_as_anyone(found, memcpy(copy, path, size));

	perfnet_free(copy);
	return may;
}

/*
 * With no build-ids in its records, nothing else could name a process that has ended. An inode's
 * number can be guessed, so a peer that may not read any program gets only what everyone may.
 */
static int perfnet_find_unchanged(const struct perfnet_hold *hold, const char *path,
				  struct perfnet_held_file *found, struct perfnet_request *req)
{
	struct perfnet_mapping mapping;
	struct perfnet_file_stat stat;
	u64 age, mapped_at;
	int err;

	perfnet_get(&req->in, &mapping, sizeof(mapping));
	if (!(perfnet_os_lacks() & PERFNET_LACKS_BUILD_IDS))
		return perfnet_request_malformed(req);

	err = perfnet_find_program(le32_to_cpu(hold->pid), path, found) ?:
	      perfnet_os_file_stat(found->file, &stat);
	age = perfnet_os_recording_time(req->rec, false);
	mapped_at = le64_to_cpu(mapping.time);
	age -= min(age, mapped_at);
	if (err == -ENOMEM ||
	    (!err && perfnet_os_file_is_inode(found->file, le64_to_cpu(hold->inode), &mapping) &&
	     !perfnet_changed_within(req->rec, found->file, stat.ctime, age) &&
	     (req->grant & PERFNET_GRANT_PROBES || perfnet_all_may_read(found, path))))
		return err;

	return perfnet_refuse(req, -EACCES, "the file that was mapped is not at that path");
}

static int perfnet_find_debug_file(const struct perfnet_hold *hold, const char *path,
				   struct perfnet_held_file *program,
				   struct perfnet_held_file *found, struct perfnet_request *req)
{
	struct file *file = hold->pid ? perfnet_open_regular(0, path, true) :
					perfnet_os_open_in(program->folder, path, true);
	struct perfnet_file_stat stat;
	int err = perfnet_keep_elf(found, file) ?: perfnet_os_file_stat(file, &stat);

	if (!err) {
		perfnet_checksum_select(&program->checksum, stat.device, stat.inode, stat.ctime);
		err = perfnet_check_debug_file(perfnet_os_file_read, program->file, file, path,
					       &program->checksum);
	}
	if (!err || err == -ENOMEM || err == -EINPROGRESS)
		return err;
	return perfnet_refuse(req, -EACCES, "there is no debug file of that program at that path");
}

static long perfnet_read_image(void *from, void *to, size_t len, u64 offset)
{
	const struct perfnet_buffer *image = from;

	if (offset >= image->len)
		return 0;
	len = min(len, image->len - (size_t)offset);
	memcpy(to, image->data + offset, len);
	return len;
}

int perfnet_find(const struct perfnet_hold *hold, const char *path, struct perfnet_held_file *base,
		 struct perfnet_held_file *found, struct perfnet_request *req)
{
	u32 pid = le32_to_cpu(hold->pid);

	switch (le32_to_cpu(hold->kind)) {
	case PERFNET_HOLD_MAPPED:
		return perfnet_find_mapped(hold, found, req);
	case PERFNET_HOLD_PATH:
		return perfnet_find_by_path(hold, path, found, req);
	case PERFNET_HOLD_UNCHANGED:
		return perfnet_find_unchanged(hold, path, found, req);
	case PERFNET_HOLD_PROBED:
		return perfnet_request_may_probe(req) ?: perfnet_find_program(0, path, found);
	case PERFNET_HOLD_DEBUG:
		if (!base || !base->folder || !base->file)
			return perfnet_refuse(req, -EBADF, "no such program is held");
		return perfnet_find_debug_file(hold, path, base, found, req);
	case PERFNET_HOLD_VDSO:
		return perfnet_os_vdso(pid, &found->image) ?:
		       perfnet_elf_build_id(perfnet_read_image, &found->image, &found->id);
	case PERFNET_HOLD_JIT:
		return perfnet_find_jit_map(pid, found, req);
	case PERFNET_HOLD_TMP:
		return perfnet_find_tmp(pid, found);
	case PERFNET_HOLD_JIT_IN:
		if (!base || !base->folder || base->file)
			return perfnet_refuse(req, -EBADF, "no such folder is held");
		return perfnet_find_jit_map_in(base, found, req);
	case PERFNET_HOLD_DUMP:
		return perfnet_find_jitdump(hold, path, found, req);
	default:
		return perfnet_request_malformed(req);
	}
}

void perfnet_held_file_release(struct perfnet_held_file *held)
{
	if (held->file)
		perfnet_os_file_close(held->file);
	if (held->folder)
		perfnet_os_file_close(held->folder);
	perfnet_buffer_free(&held->image);
	held->file = NULL;
	held->folder = NULL;
}
