// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which id a mapped file gets in the recording and in the cache. That is normally its
 * build-id. But two programs can be linked with one build-id, and perf would then give one the
 * names of the other.
 *
 * So a map starts as a FILE_PENDING, which has only what its record says. Once the target holds the
 * file, the host looks for another file with that build-id. If there is one, their fingerprints are
 * compared, and a file that differs gets a derived id. The outcome is kept under the file's stamp,
 * so that the same file is not compared twice.
 */
#include "symbols/files.h"
#include "symbols/fingerprint_db.h"
#include "symbols/local.h"
#include "util/message.h"

#define MOST_STAMPS	65536

struct stamp_id {
	struct perfnet_build_id stamp, id;
};

static GByteArray *file_facts(const struct files *files, const struct file *pending)
{
	const u64 numbers[] = { htole64(pending->held.size), htole64(pending->held.changed) };
	GByteArray *facts = g_byte_array_new();

	append(facts, files->target->boot_id, PERFNET_ID_SIZE);
	append(facts, numbers, sizeof(numbers));
	append_text(facts, pending->name);
	return facts;
}

/* An inode may be rewritten, so the file's size and time of change go into its id too. */
static struct perfnet_build_id id_of_contents(const struct files *files, const struct file *pending)
{
	g_autoptr(GByteArray) facts = file_facts(files, pending);
	u64 inode = pending->note_id.size || pending->probed ? le64toh(pending->held.inode.number) :
							 pending->inode;

	return id_derive("file", facts->data, facts->len,
			 file_is_vdso(pending) ? vdso_is_compat(files, pending->address) : inode);
}

static struct perfnet_build_id stamp_of(const struct files *files, const struct file *pending)
{
	g_autoptr(GByteArray) facts = file_facts(files, pending);

	append(facts, &pending->held.id, sizeof(pending->held.id));
	append(facts, &pending->held.inode, sizeof(pending->held.inode));
	return id_derive("stamp", facts->data, facts->len, 0);
}

static bool host_has_names(const struct file *file)
{
	if (file->kind == FILE_VDSO)
		return cache_has(&file->id, "vdso");
	if (cache_has(&file->id, "elf"))
		return file_has_symbols(file);
	return !file_has_derived_id(file) &&
	       local_has_names(&file->id, file->name, &file->fingerprint);
}

/* Sets @pending->same_as. The target goes on holding the file only if the host may need it. */
static void link_to_file(struct files *files, struct file *pending, enum file_kind kind,
			 const struct perfnet_build_id *id, const char *name)
{
	struct file *file = files_get_by_id(files, kind, id, name);
	bool is_new = file->refs == 1;
	bool is_better = pending->fingerprint.has_symbols && !file->fingerprint.has_symbols;

	pending->same_as = file;
	if (file->kind != kind || (file->held.handle && !is_better))
		return;

	file->note_id = pending->note_id;
	file->pid = pending->pid;
	file->address = pending->address;
	file->inode = pending->inode;
	if (pending->held.handle && (!file->fingerprint.is_known || is_better)) {
		file->stamp = pending->stamp;
		file->fingerprint = pending->fingerprint;
	}
	if (is_new || is_better)
		file->wanted = files->fetching && !host_has_names(file);
	if (file->wanted && pending->held.handle) {
		held_release(files, &file->held);
		file->held = held_share(files, &pending->held);
	}
	if (pending->held.handle || !file->trouble) {
		g_free(file->trouble);
		file->trouble = g_strdup(pending->trouble);
	}
}

/* perf knows one "[vdso]", that of perf.data's header, and would lend its names to any other. */
static void identify_vdso(struct files *files, struct file *pending)
{
	struct perfnet_build_id id = pending->note_id.size ? pending->note_id :
							 id_of_contents(files, pending);
	bool is_32bit = vdso_is_compat(files, pending->address);
	const char *name = is_32bit ? "[vdso32]" : pending->address ? "[vdso64]" : VDSO_NAME;

	link_to_file(files, pending, FILE_VDSO, &id, name);
	files->vdso[is_32bit] = files->vdso[is_32bit] ?: file_get(pending->same_as);
}

static bool has_other_name(const char *path, const struct file *pending)
{
	g_autofree char *theirs = g_path_get_basename(path);
	g_autofree char *ours = g_path_get_basename(pending->name);

	theirs[strcspn(theirs, " ")] = '\0';
	ours[strcspn(ours, " ")] = '\0';

	/* In the cache, a folder's name has escapes, and an underscore before a leading dot. */
	return g_str_is_ascii(ours) &&
	       strcmp(theirs + strspn(theirs, "_."), ours + strspn(ours, "_.")) != 0;
}

/* Whether the build-id is known only under other file names. A " (deleted)" is ignored. */
static bool id_known_by_other_name(const struct files *files, const struct file *pending)
{
	const struct file *known = g_hash_table_lookup(files->by_id, &pending->note_id);
	g_autofree char *cached = cache_name(&pending->note_id);

	if (!files->fetching || (!known && !cached))
		return false;
	return (!known || has_other_name(known->name, pending)) &&
	       (!cached || has_other_name(cached, pending));
}

/* A file that the target does not hold cannot be checked, so the map's build-id must do. */
static void identify_unheld(struct files *files, struct file *pending)
{
	struct file *vdso = files->vdso[vdso_is_compat(files, pending->address)];
	bool has_id = id_suits_perf(&pending->note_id);
	struct perfnet_build_id id;

	if (file_is_vdso(pending) && pending->address && vdso) {
		pending->same_as = file_get(vdso);
		return;
	}
	if (has_id && !id_is_shared(&pending->note_id) && !id_known_by_other_name(files, pending)) {
		link_to_file(files, pending, FILE_ELF, &pending->note_id, pending->name);
		return;
	}
	if (has_id)
		file_set_trouble(pending,
				 "it was gone before it could be told from others with its build-id",
				 "let it stay for a tenth of a second");

	/* @pending's own id is not reused, since a newer map may have taken it meanwhile. */
	id = id_derive("unheld", pending->id.bytes, pending->id.size, 0);
	link_to_file(files, pending, file_is_vdso(pending) ? FILE_VDSO : FILE_ELF, &id,
		     file_is_vdso(pending) ? "[vdso-unknown]" : pending->name);
	pending->same_as->wanted = false;
}

static void assign_id(struct files *files, struct file *pending, const struct perfnet_build_id *id)
{
	const struct stamp_id known = { pending->stamp, *id };

	if (g_hash_table_size(files->ids_by_stamp) >= MOST_STAMPS)
		g_hash_table_remove_all(files->ids_by_stamp);
	g_hash_table_add(files->ids_by_stamp, g_memdup2(&known, sizeof(known)));
	link_to_file(files, pending, FILE_ELF, id, pending->name);
}

/* Returns the file of this recording that has the same build-id, if the target ever held it. */
static struct file *build_id_owner(const struct files *files, const struct file *pending)
{
	struct file *owner = g_hash_table_lookup(files->by_id, &pending->note_id);

	return owner && owner->stamp.size ? owner : NULL;
}

/* If @owner was rewritten, the code that its samples ran is gone, and may have been different. */
static void notice_overwriting(struct files *files, struct file *owner, const struct held *now)
{
	if (owner->held.handle != now->handle ||
	    (owner->held.size == now->size && owner->held.changed == now->changed))
		return;

	held_release(files, &owner->held);
	if (owner->fingerprint.is_known)
		return;
	owner->wanted = false;
	file_set_trouble(owner, "it was overwritten during the recording",
			 "replace a program by renaming, or link it with -Wl,--build-id=sha1");
	id_set_shared(&owner->note_id);
}

/* Returns false if the decision needs fingerprints. */
static bool identify_at_once(struct files *files, struct file *pending)
{
	const struct stamp_id *known;
	struct perfnet_build_id id;
	struct file *owner;

	if (!pending->held.handle ||
	    (pending->note_id.size && !id_equal(&pending->note_id, &pending->held.id))) {
		held_release(files, &pending->held);
		identify_unheld(files, pending);
		return true;
	}

	pending->stamp = stamp_of(files, pending);
	pending->note_id = pending->held.id;
	if (file_is_vdso(pending)) {
		identify_vdso(files, pending);
		return true;
	}
	if (!id_suits_perf(&pending->note_id)) {
		id = id_of_contents(files, pending);
		link_to_file(files, pending, FILE_ELF, &id, pending->name);
		return true;
	}

	if (files->fetching)
		pending->fingerprint = fingerprint_db_find(&pending->stamp);
	known = g_hash_table_lookup(files->ids_by_stamp, &pending->stamp);
	owner = build_id_owner(files, pending);
	if (known &&
	    (owner || !id_equal(&known->id, &pending->note_id) || pending->fingerprint.is_known)) {
		link_to_file(files, pending, FILE_ELF, &known->id, pending->name);
		return true;
	}

	if (owner)
		notice_overwriting(files, owner, &pending->held);
	if (files->fetching && (owner || local_knows(&pending->note_id, pending->name) ||
				id_is_shared(&pending->note_id)))
		return false;
	assign_id(files, pending, &pending->note_id);
	return true;
}

static bool may_keep_build_id(const struct files *files, const struct file *pending)
{
	const struct file *owner = build_id_owner(files, pending);

	if (owner && !fingerprints_agree(&owner->fingerprint, &pending->fingerprint))
		return false;
	if (!local_agrees(&pending->note_id, pending->name, &pending->fingerprint))
		return false;

	/* Earlier recordings use a shared id too, and would get any names cached under it. */
	return !id_is_shared(&pending->note_id) || cache_has(&pending->note_id, "elf") ||
	       (owner && owner->fingerprint.is_known);
}

static void identify_by_fingerprint(struct files *files, struct file *pending)
{
	g_autofree char *name = escape(pending->name);
	struct perfnet_build_id id = pending->note_id;

	if (!pending->fingerprint.is_known) {
		identify_unheld(files, pending);
		return;
	}

	fingerprint_db_add(&pending->stamp, &pending->fingerprint);
	if (!may_keep_build_id(files, pending)) {
		message_debug("%s shares its build-id with another program, so it gets a new one",
			      name);
		id_set_shared(&id);
		id = id_derive("twin", &pending->fingerprint, sizeof(pending->fingerprint),
			       id_hash(&pending->note_id));
	}
	assign_id(files, pending, &id);
}

static void add_fingerprint_job(GArray *jobs, GHashTable *added, struct file *file)
{
	struct fingerprint_job job;

	if (!file || !file->held.handle || file->fingerprint.is_known ||
	    !g_hash_table_add(added, file))
		return;
	job = (struct fingerprint_job){ file->held.handle, file->held.size, &file->fingerprint };
	g_array_append_val(jobs, job);
}

bool files_identify(struct files *files, GPtrArray *batch, GError **error)
{
	g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct fingerprint_job));
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	bool ok;

	for (guint i = 0; i < batch->len; i++) {
		struct file *pending = batch->pdata[i];

		if (pending->kind != FILE_PENDING || pending->same_as ||
		    identify_at_once(files, pending))
			continue;

		/* Records keep coming while we wait, and could drop the owner's last reference. */
		g_ptr_array_add(owners, file_get(build_id_owner(files, pending)));
		g_ptr_array_add(doubtful, pending);
		add_fingerprint_job(jobs, added, pending);
		add_fingerprint_job(jobs, added, build_id_owner(files, pending));
	}

	ok = fingerprints_fetch(files->target->link, jobs, error);
	for (guint i = 0; i < doubtful->len; i++) {
		identify_by_fingerprint(files, doubtful->pdata[i]);
		file_put(files, owners->pdata[i]);
	}
	return ok;
}
