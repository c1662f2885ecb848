// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/mman.h>

#include "base/task.h"
#include "compat/compat.h"
#include "core/find.h"
#include "record/walk_maps.h"

/* How much is done under one hold of a process's mmap lock. */
#define MAPS_AT_ONCE	32
#define VMAS_AT_ONCE	512

#define MOST_FILES	4096

/* Paths and build-ids cost the most, so each file is looked at once in a walk. */
struct perfnet_walk_file {
	struct hlist_node node;
	struct file *file;		/* pins the dentry, which is the hash key */
	struct perfnet_build_id id;
	char name[];
};

struct perfnet_walk_map {
	struct perfnet_mmap2_record record;
	struct perfnet_walk_file *known;
	struct file *file;		/* a reference, if the file is new to us */
	char name[32];			/* if there is no file */
};

struct perfnet_walk_files {
	DECLARE_HASHTABLE(table, 9);
	unsigned int count;
	struct perfnet_walk_map maps[MAPS_AT_ONCE];
	char path[PATH_MAX];
};

static struct perfnet_walk_file *perfnet_walk_find_file(struct perfnet_walk_files *files,
							struct file *file)
{
	const struct path *path = file_user_path(file);
	struct perfnet_walk_file *known;

	hash_for_each_possible(files->table, known, node, (unsigned long)path->dentry) {
		if (path_equal(file_user_path(known->file), path) &&
		    file_inode(known->file) == file_inode(file))
			return known;
	}
	return NULL;
}

const char *perfnet_walk_file_name(struct file *file, char *buffer)
{
	const char *name = d_path(file_user_path(file), buffer, PATH_MAX);

	return IS_ERR(name) ? "//toolong" : name;
}

void perfnet_walk_identify(struct perfnet_mmap2_record *record, const struct file *file,
			   const struct perfnet_build_id *id, bool tagged)
{
	const struct inode *inode = file_inode(file);

	if (id->size) {
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->id = *id;
		if (tagged)
			perfnet_tag_id(&record->id, inode->i_sb->s_dev, inode->i_ino);
	} else {
		record->major = MAJOR(inode->i_sb->s_dev);
		record->minor = MINOR(inode->i_sb->s_dev);
		record->inode = inode->i_ino;
		record->generation = inode->i_generation;
	}
}

static struct perfnet_walk_file *perfnet_walk_add_file(struct perfnet_walk_files *files,
						       struct file *file)
{
	const struct path *path = file_user_path(file);
	struct perfnet_walk_file *known = perfnet_walk_find_file(files, file);
	struct perfnet_build_id id;
	const char *name;
	int err;

	if (known)
		return known;

	err = perfnet_file_build_id(file, &id);
	if (err == -ENOMEM || (err && fatal_signal_pending(current)))
		return ERR_PTR(err);

	name = perfnet_walk_file_name(file, files->path);
	known = kmalloc(struct_size(known, name, strlen(name) + 1), GFP_KERNEL);
	if (!known)
		return ERR_PTR(-ENOMEM);
	known->file = get_file(file);
	known->id = id;
	memcpy(known->name, name, strlen(name) + 1);
	hash_add(files->table, &known->node, (unsigned long)path->dentry);
	files->count++;
	return known;
}

static void perfnet_walk_drop_files(struct perfnet_walk_files *files)
{
	struct perfnet_walk_file *known;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(files->table, bucket, next, known, node) {
		hash_del(&known->node);
		fput(known->file);
		kfree(known);
	}
	files->count = 0;
}

void perfnet_walk_files_free(struct perfnet_walk_files **cache)
{
	if (*cache)
		perfnet_walk_drop_files(*cache);
	kvfree(*cache);
	*cache = NULL;
}

static void perfnet_walk_copy_vma(struct perfnet_walk_files *files, struct perfnet_walk_map *map,
				  struct vm_area_struct *vma, pid_t pid)
{
	unsigned long flags = vma->vm_flags;

	map->record = (struct perfnet_mmap2_record) {
		.header.type = PERF_RECORD_MMAP2,
		.header.misc = PERF_RECORD_MISC_USER |
			       (flags & VM_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA),
		.pid = pid,
		.tid = pid,
		.start = vma->vm_start,
		.len = vma->vm_end - vma->vm_start,
		.pgoff = (u64)vma->vm_pgoff << PAGE_SHIFT,
		.prot = (flags & VM_READ ? PROT_READ : 0) | (flags & VM_WRITE ? PROT_WRITE : 0) |
			(flags & VM_EXEC ? PROT_EXEC : 0),
		.flags = flags & VM_MAYSHARE ? MAP_SHARED : MAP_PRIVATE,
	};
	map->known = vma->vm_file ? perfnet_walk_find_file(files, vma->vm_file) : NULL;
	map->file = vma->vm_file && !map->known ? get_file(vma->vm_file) : NULL;
	if (!vma->vm_file)
		strscpy(map->name, perfnet_vma_name(vma), sizeof(map->name));
}

static int perfnet_walk_put_map(struct perfnet_walk_files *files, struct perfnet_walk_map *map,
				u32 flags, struct perfnet_buffer *out)
{
	struct perfnet_walk_file *known = map->file ? perfnet_walk_add_file(files,
									    map->file) : map->known;
	struct perfnet_mmap2_record *record = &map->record;

	if (IS_ERR(known))
		return PTR_ERR(known);

	if (known)
		perfnet_walk_identify(record, known->file, &known->id, flags & PERFNET_WALK_TAGS);
	perfnet_put_record(out, record, sizeof(*record), known ? known->name : map->name);
	return 0;
}

/* Under the mmap lock, maps are only copied and their files pinned. The files are read after. */
static int perfnet_walk_copy_vmas(struct perfnet_walk_files *files, struct mm_struct *mm, pid_t pid,
				  bool data, u64 *address, int *count)
{
	VMA_ITERATOR(vmi, mm, *address);
	struct vm_area_struct *vma;
	int seen = 0;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	for_each_vma(vmi, vma) {
		if (data || vma->vm_flags & VM_EXEC)
			perfnet_walk_copy_vma(files, &files->maps[(*count)++], vma, pid);
		*address = vma->vm_end;
		if (*count == MAPS_AT_ONCE || ++seen == VMAS_AT_ONCE)
			break;
	}
	mmap_read_unlock(mm);
	return !vma;
}

int perfnet_walk_maps(struct perfnet_walk_files **cache, struct mm_struct *mm, pid_t pid,
		      struct perfnet_walk *walk, struct perfnet_buffer *out)
{
	struct perfnet_walk_files *files = *cache;
	u32 flags = walk->flags;
	int i, ret, count = 0;

	if (!files) {
		files = kvzalloc(sizeof(*files), GFP_KERNEL);
		if (!files)
			return -ENOMEM;
		*cache = files;
	}
	if (files->count >= MOST_FILES)
		perfnet_walk_drop_files(files);

	ret = perfnet_walk_copy_vmas(files, mm, pid, flags & PERFNET_WALK_DATA_MAPS,
				     &walk->address, &count);
	for (i = 0; i < count; i++) {
		if (ret >= 0)
			ret = perfnet_walk_put_map(files, &files->maps[i], flags, out) ?: ret;
		if (files->maps[i].file)
			fput(files->maps[i].file);
	}
	return ret;
}
