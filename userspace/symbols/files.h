/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that the target's processes execute. Each one that the host lacks
 * is held on the target from its MMAP2 on, and fetched if a sample touches it.
 */
#ifndef PERFNET_SYMBOLS_FILES_H
#define PERFNET_SYMBOLS_FILES_H

#include "link/target.h"
#include "pure/records.h"
#include "symbols/cache.h"

enum file_kind {
	FILE_ELF,
	FILE_VDSO,
	FILE_JIT,	/* a process's anonymous code, named by its perf-PID.map */
	FILE_UNNAMED,	/* mapped with no build-id; files_hold() sets ->same_as */
};

struct file {
	enum file_kind kind;
	struct perfnet_build_id id;
	bool derived;		/* the file itself has no such note */
	char *name;
	unsigned int refs;
	struct file *same_as;

	/* Where it was last seen. */
	u32 pid;
	u64 address, inode;

	bool wanted;		/* the host lacks it */
	bool queued;		/* for files_hold() */
	u64 handle, size, changed;
	char *trouble;		/* why it has no symbols, and what to do */

	bool touched;		/* by a sample of the present output */
	u64 samples;
};

struct files {
	struct target *target;
	bool fetching;		/* false with -B or -N */
	GHashTable *by_id;
	GPtrArray *to_hold;	/* each of these three has a reference */
	GPtrArray *touched;
	GPtrArray *fetched;
	guint improved;		/* how many of ->fetched */
	GHashTable *handles;	/* how many files share each */
	GArray *to_release;
	struct file *vdso[2];	/* native, and 32-bit */
	u32 parents[4096][2];	/* child and parent, by the child's low bits */
	u64 progress_at;
};

/* files.c */
struct files *files_new(struct target *target, bool fetching);
void files_free(struct files *files);
struct file *file_get(struct file *file);
void file_put(struct files *files, struct file *file);

/* These return a reference; the first gives NULL for a mapping that has no names. */
struct file *files_for_map(struct files *files, const struct perfnet_mmap2_record *map);
struct file *files_named(struct files *files, enum file_kind kind,
			 const struct perfnet_build_id *id, const char *name);
struct file *files_jit(struct files *files, u32 pid);

void files_note_fork(struct files *files, u32 pid, u32 parent);
u32 files_parent(const struct files *files, u32 pid);
void files_queue(struct files *files, struct file *file);
void files_touch(struct files *files, struct file *file, u64 samples);

/* A JIT map grows, so each of a recording's outputs has its own copy. */
struct perfnet_build_id file_id_in(const struct file *file, unsigned int output);

/* hold.c */
bool files_hold(struct files *files, GError **error);
bool files_hold_vdso(struct files *files, GError **error);
void files_let_go(struct files *files, struct file *file);

/* fetch.c. Moves ->touched to ->fetched. False only if the link fails. */
bool files_fetch(struct files *files, unsigned int output, GError **error);

/* summary.c. The slow search, which needs no target. */
void files_improve(struct files *files);

/* Also starts the next output afresh. */
void files_summarize(struct files *files, unsigned int output, u64 samples);

#endif
