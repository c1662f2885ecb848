/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that the target's processes execute. A file goes through these steps:
 *
 * files.c makes a struct file for an MMAP2. hold.c has the target hold the file, so that it
 * outlives its process, and identify.c decides its id. The target goes on holding only the files
 * whose symbols the host lacks. If a sample touches one, fetch.c brings it into the cache, and
 * debug_file.c looks for symbols if it is stripped. summary.c reports what is still unnamed.
 */
#ifndef PERFNET_SYMBOLS_FILES_H
#define PERFNET_SYMBOLS_FILES_H

#include "lib/records.h"
#include "symbols/cache.h"
#include "symbols/clocks.h"
#include "symbols/fingerprint.h"

#define GIVE_SYMFS	"give --symfs a tree that has it"
#define LINK_WITH_ID	"link it with -Wl,--build-id=sha1, and " GIVE_SYMFS

enum file_kind {
	FILE_ELF,
	FILE_VDSO,
	FILE_JIT,	/* a process's anonymous code, named by its perf-PID.map */
	FILE_DUMP,	/* a process's jitdump */
	FILE_PENDING,	/* a map's file, until files_hold() sets ->same_as to the real one */
};

/* The target's answer to a HOLD. The handle is 0 if nothing is held. */
struct held {
	u64 handle, size, changed;
	struct perfnet_build_id id;
	struct perfnet_inode inode;
};

/* What only a FILE_JIT has. Times are the recording's, and 0 if unknown. */
struct jit {
	struct held tmp;	/* the process's /tmp, where its map will be */
	bool may_be_replaced;	/* the map must be looked for again */
	u64 since, ended;
	u64 first_mapped;

	/* An earlier or later process may have written a map of the same name. */
	struct perfnet_build_id predecessor;
	u64 succeeded;

	struct file *parent;	/* whose code it has inherited */
	struct file *dump;
	GHashTable *child_pids;	/* the pids of children that run this code under its names */
	GArray *symbols;	/* those last read; their names are valid only with ->texts */
	GPtrArray *texts;
	u64 unnamed;		/* samples that neither the map nor the dump covers */
};

struct file {
	enum file_kind kind;
	struct perfnet_build_id id;	/* in the recording and in the cache */
	struct perfnet_build_id note_id;	/* from the file's note, as the kernel reads it */
	char *name;
	unsigned int refs;
	struct file *same_as;

	/* Where the file was last mapped. The address is 0 if no map of it was executable. */
	u32 pid;
	u64 address, inode, time;
	struct perfnet_mapping first;	/* its first map, if that had no build-id; or zeros */

	bool wanted;		/* the host lacks its names */
	bool queued;		/* for files_hold() */
	bool probed;		/* it has a uprobe, and is known by its path alone */
	bool is_marked_code;	/* a JIT's function, which a marker has named */
	struct held held;
	struct perfnet_build_id stamp;	/* stands for this inode as it is now, in this boot */
	struct fingerprint fingerprint;
	char *trouble;		/* why it has no symbols, and what to do */

	struct jit jit;
	struct cache_temp copy;	/* of a FILE_DUMP, or by files_fetch_code_step(), so far */
	struct held copied;	/* as of that, or of ->jit.symbols; the handle is not counted */

	bool touched;		/* by a sample of the present output */
	u64 samples;
	GHashTable *samples_at;	/* of a FILE_ELF: their number for each offset */
};

struct files {
	struct target *target;
	bool fetching;		/* false with -B or -N */
	bool for_pipe;
	bool for_view;		/* the host names samples itself, as they come */
	bool is_urgent;		/* within files_fetch_urgent() */
	GHashTable *by_id;
	GPtrArray *to_hold;	/* these three arrays hold a reference to each file */
	GPtrArray *touched;
	GPtrArray *fetched;
	guint debug_searched;	/* how many of ->fetched have had the search for symbols */
	u64 unmapped;		/* samples in no map */
	GHashTable *handles;	/* the number of users of each handle */
	GArray *to_release;
	GHashTable *ids_by_stamp;	/* the ids that identify.c has decided on */
	GHashTable *runtimes;	/* by pid */
	GHashTable *map_owners;	/* the id of the last FILE_JIT that took each handle */
	struct clocks clocks;
	struct file *vdso[2];	/* for 64-bit processes, and for 32-bit ones */
	u32 parents[4096][2];	/* child and parent, by the child's low bits */
	u64 progress_at;
};

/* files.c */
struct files *files_new(struct target *target, bool fetching);
void files_free(struct files *files);
struct file *file_get(struct file *file);
void file_put(struct files *files, struct file *file);
void file_set_trouble(struct file *file, const char *cause, const char *remedy);

static inline bool file_has_derived_id(const struct file *file)
{
	return !id_equal(&file->id, &file->note_id);
}

static inline bool file_is_generated(const struct file *file)
{
	return file->kind == FILE_JIT || file->kind == FILE_DUMP || file->is_marked_code;
}

/* Only a 32-bit process has its vDSO below 4 GiB, and only a 64-bit kernel has two kinds. */
static inline bool vdso_is_compat(const struct files *files, u64 address)
{
	return address && address <= UINT32_MAX && files->target->word == sizeof(u64);
}

static inline bool file_is_vdso(const struct file *file)
{
	return file->kind == FILE_VDSO || (file->kind == FILE_PENDING && *file->name == '[');
}

static inline bool file_copy_is_current(const struct file *file)
{
	const struct held *now = &file->held, *then = &file->copied;

	return now->handle == then->handle && now->size == then->size &&
	       now->changed == then->changed;
}

/* These return a reference. files_for_map() gives NULL for a map that needs no symbols. */
struct file *files_for_map(struct files *files, const struct perfnet_mmap2_record *map, u64 time);
struct file *files_get_by_id(struct files *files, enum file_kind kind,
			     const struct perfnet_build_id *id, const char *name);
struct file *files_get_pending(struct files *files, const char *name, const void *facts, size_t len,
			       u32 pid);

void files_note_fork(struct files *files, u32 pid, u32 parent);
u32 files_parent(const struct files *files, u32 pid);
void files_queue(struct files *files, struct file *file);
void files_touch(struct files *files, struct file *file, u64 samples);
void file_count_samples_at(struct file *file, u64 offset, u64 samples);

/* Drops the fetched files that nothing else refers to, for a view that may run for days. */
void files_forget_unmapped(struct files *files);

/* A JIT's map or jitdump grows, so it has another id in each output file of a recording. */
struct perfnet_build_id file_id_in_output(const struct file *file, unsigned int output);

/* A jitdump gets another name, or perf inject --jit would look for it on the host. */
char *file_name_in_maps(const struct file *file);

/* hold.c. These two return false only if the link fails. */
bool files_hold(struct files *files, GError **error);
bool files_hold_vdso(struct files *files, GError **error);

struct call *hold_call(u32 kind, u32 pid, u64 address, const struct file *file, const char *path);

/* A handle from held_from_reply() or held_share() must be given to held_release(). */
struct held held_from_reply(struct files *files, const GByteArray *reply);
struct held held_share(struct files *files, const struct held *held);
void held_release(struct files *files, struct held *held);

/* Brings the size and the times up to date. */
bool held_refresh(struct files *files, struct held *held, GError **error);

/* identify.c. Gives each FILE_PENDING in @batch its ->same_as, even if the link fails. */
bool files_identify(struct files *files, GPtrArray *batch, GError **error);

/* fetch.c. Fetches ->touched and moves it to ->fetched. Returns false only if the link fails. */
bool files_fetch(struct files *files, unsigned int output, GError **error);

/* Does the same for one file of ->touched. */
bool files_fetch_one(struct files *files, struct file *file, unsigned int output, GError **error);

/* Brings a FILE_JIT and its jitdump up to date, for a view. */
bool files_fetch_again(struct files *files, struct file *file, GError **error);

/*
 * Brings the next piece of a program or a vDSO, with no debug file, and leaves it held. Returns
 * true when there is no more to bring; file_code_path() then gives the cache's copy, or NULL.
 */
bool files_fetch_code_step(struct files *files, struct file *file);
char *file_code_path(const struct file *file);

/* Fetches and releases the files that the target may soon have to let go, touched or not. */
bool files_fetch_urgent(struct files *files, GError **error);

/* Appends to @temp the part of a held file that it does not have yet. */
bool files_download(struct files *files, const struct held *held, const char *name, u64 limit,
		    struct cache_temp *temp, GError **error);

/* debug_file.c. Whether perf will find the symbols of a FILE_ELF that is in the cache. */
bool file_has_symbols(const struct file *file);

/* Returns the path of the debug file that perf will read for @file, or NULL. */
char *file_debug_path(const struct file *file);

/* Caches @temp as the debug file of @file, if they match. @file must be in the cache. */
bool file_add_debug(const struct file *file, struct cache_temp *temp, GError **error);
bool files_fetch_debug(struct files *files, struct file *file, GError **error);

/* Looks on the host for the symbols of fetched files. This is slow, but needs no target. */
void files_add_debug_info(struct files *files);

/* summary.c. Reports the samples that have no names, and resets the counts for the next output. */
void files_summarize(struct files *files, unsigned int output, u64 samples);
void report_unnamed(const char *what, u64 samples, u64 all, const char *trouble);

#endif
