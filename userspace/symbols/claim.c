// SPDX-License-Identifier: GPL-2.0
/* Decides which id a mapped file gets: its build-id, unless that could give it another's names. */
#include "symbols/files.h"
#include "symbols/local.h"
#include "symbols/memo.h"
#include "util/message.h"

#define MOST_VERDICTS	65536

struct verdict {
	struct perfnet_build_id stamp, id;
};

/* Of a vDSO: whether its process is a 32-bit one. */
static bool is_narrow(const struct file *claim)
{
	return claim->address && claim->address <= UINT32_MAX;
}

static GByteArray *facts_of(const struct files *files, const struct file *claim)
{
	const u64 numbers[] = { htole64(claim->held.size), htole64(claim->held.changed) };
	GByteArray *facts = g_byte_array_new();

	append(facts, files->target->link->channel.hello.boot_id, PERFNET_ID_SIZE);
	append(facts, numbers, sizeof(numbers));
	append_text(facts, claim->name);
	return facts;
}

/* The same inode may be rewritten, so its size and time are part of what it is. */
static struct perfnet_build_id id_of_contents(const struct files *files, const struct file *claim)
{
	g_autoptr(GByteArray) facts = facts_of(files, claim);
	u64 inode = claim->noted.size || claim->probed ? le64toh(claim->held.inode.number) :
							 claim->inode;

	return id_derive("file", facts->data, facts->len,
			 file_is_vdso(claim) ? is_narrow(claim) : inode);
}

static struct perfnet_build_id stamp_of(const struct files *files, const struct file *claim)
{
	g_autoptr(GByteArray) facts = facts_of(files, claim);

	append(facts, &claim->held.id, sizeof(claim->held.id));
	append(facts, &claim->held.inode, sizeof(claim->held.inode));
	return id_derive("stamp", facts->data, facts->len, 0);
}

static bool host_has_names(const struct file *file)
{
	if (file->kind == FILE_VDSO)
		return cache_has(&file->id, "vdso");
	if (cache_has(&file->id, "elf"))
		return file_has_symbols(file);
	return !file_is_derived(file) && local_has_names(&file->id, file->name, &file->print);
}

/* The target goes on holding it only if the host may need it. */
static void resolve(struct files *files, struct file *claim, enum file_kind kind,
		    const struct perfnet_build_id *id, const char *name)
{
	struct file *file = files_named(files, kind, id, name);
	bool is_new = file->refs == 1;
	bool is_better = claim->print.has_symbols && !file->print.has_symbols;

	claim->same_as = file;
	if (file->kind != kind || (file->held.handle && !is_better))
		return;

	file->noted = claim->noted;
	file->pid = claim->pid;
	file->address = claim->address;
	file->inode = claim->inode;
	if (claim->held.handle && (!file->print.is_known || is_better)) {
		file->stamp = claim->stamp;
		file->print = claim->print;
	}
	if (is_new || is_better)
		file->wanted = files->fetching && !host_has_names(file);
	if (file->wanted && claim->held.handle) {
		files_let_go(files, &file->held);
		file->held = held_share(files, &claim->held);
	}
	if (claim->held.handle || !file->trouble) {
		g_free(file->trouble);
		file->trouble = g_strdup(claim->trouble);
	}
}

/* perf has one "[vdso]", the one in the file's header, and would lend its names to all. */
static void settle_vdso(struct files *files, struct file *claim)
{
	struct perfnet_build_id id = claim->noted.size ? claim->noted :
							 id_of_contents(files, claim);
	bool narrow = is_narrow(claim);
	const char *name = narrow ? "[vdso32]" : claim->address ? "[vdso64]" : VDSO_NAME;

	resolve(files, claim, FILE_VDSO, &id, name);
	files->vdso[narrow] = files->vdso[narrow] ?: file_get(claim->same_as);
}

static bool has_other_name(const char *path, const struct file *claim)
{
	g_autofree char *theirs = g_path_get_basename(path);
	g_autofree char *ours = g_path_get_basename(claim->name);

	theirs[strcspn(theirs, " ")] = '\0';
	ours[strcspn(ours, " ")] = '\0';

	/* The cache's folders have escapes, and no leading dot. */
	return g_str_is_ascii(ours) &&
	       strcmp(theirs + strspn(theirs, "_."), ours + strspn(ours, "_.")) != 0;
}

/* Whether its id is known only as that of a file with another name, less any " (deleted)". */
static bool may_be_another(const struct files *files, const struct file *claim)
{
	const struct file *known = g_hash_table_lookup(files->by_id, &claim->noted);
	g_autofree char *cached = cache_name(&claim->noted);

	if (!files->fetching || (!known && !cached))
		return false;
	return (!known || has_other_name(known->name, claim)) &&
	       (!cached || has_other_name(cached, claim));
}

/* Nothing can be checked, so the map's word must do. */
static void settle_unheld(struct files *files, struct file *claim)
{
	bool has_id = id_suits_perf(&claim->noted);
	struct perfnet_build_id id;

	if (file_is_vdso(claim) && claim->address && files->vdso[is_narrow(claim)]) {
		claim->same_as = file_get(files->vdso[is_narrow(claim)]);
		return;
	}
	if (has_id && !memo_is_shared(&claim->noted) && !may_be_another(files, claim)) {
		resolve(files, claim, FILE_ELF, &claim->noted, claim->name);
		return;
	}
	if (has_id)
		file_set_trouble(claim,
				 "it was gone before it could be told from others with its build-id",
				 "let it stay for a tenth of a second");

	/* Not its own id, which a new map may have taken meanwhile. */
	id = id_derive("unheld", claim->id.bytes, claim->id.size, 0);
	resolve(files, claim, file_is_vdso(claim) ? FILE_VDSO : FILE_ELF, &id,
		file_is_vdso(claim) ? "[vdso-unknown]" : claim->name);
	claim->same_as->wanted = false;
}

static void give_verdict(struct files *files, struct file *claim, const struct perfnet_build_id *id)
{
	const struct verdict verdict = { claim->stamp, *id };

	if (g_hash_table_size(files->verdicts) >= MOST_VERDICTS)
		g_hash_table_remove_all(files->verdicts);
	g_hash_table_add(files->verdicts, g_memdup2(&verdict, sizeof(verdict)));
	resolve(files, claim, FILE_ELF, id, claim->name);
}

/* The file of this recording that has the claim's build-id already, if it was ever looked at. */
static struct file *rival_of(const struct files *files, const struct file *claim)
{
	struct file *rival = g_hash_table_lookup(files->by_id, &claim->noted);

	return rival && rival->stamp.size ? rival : NULL;
}

/* What the rival's samples ran is gone, and may have been another program. */
static void notice_overwriting(struct files *files, struct file *rival, const struct held *now)
{
	if (rival->held.handle != now->handle ||
	    (rival->held.size == now->size && rival->held.changed == now->changed))
		return;

	files_let_go(files, &rival->held);
	if (rival->print.is_known)
		return;
	rival->wanted = false;
	file_set_trouble(rival, "it was overwritten during the recording",
			 "replace a program by renaming, or link it with -Wl,--build-id=sha1");
	memo_set_shared(&rival->noted);
}

/* False if it takes fingerprints to decide. */
static bool settle_at_once(struct files *files, struct file *claim)
{
	const struct verdict *verdict;
	struct perfnet_build_id id;
	struct file *rival;

	if (!claim->held.handle ||
	    (claim->noted.size && !id_equal(&claim->noted, &claim->held.id))) {
		files_let_go(files, &claim->held);
		settle_unheld(files, claim);
		return true;
	}

	claim->stamp = stamp_of(files, claim);
	claim->noted = claim->held.id;
	if (file_is_vdso(claim)) {
		settle_vdso(files, claim);
		return true;
	}
	if (!id_suits_perf(&claim->noted)) {
		id = id_of_contents(files, claim);
		resolve(files, claim, FILE_ELF, &id, claim->name);
		return true;
	}

	if (files->fetching)
		claim->print = memo_fingerprint(&claim->stamp);
	verdict = g_hash_table_lookup(files->verdicts, &claim->stamp);
	rival = rival_of(files, claim);
	if (verdict && (rival || !id_equal(&verdict->id, &claim->noted) || claim->print.is_known)) {
		resolve(files, claim, FILE_ELF, &verdict->id, claim->name);
		return true;
	}

	if (rival)
		notice_overwriting(files, rival, &claim->held);
	if (files->fetching &&
	    (rival || local_knows(&claim->noted, claim->name) || memo_is_shared(&claim->noted)))
		return false;
	give_verdict(files, claim, &claim->noted);
	return true;
}

static bool may_have_its_id(const struct files *files, const struct file *claim)
{
	const struct file *rival = rival_of(files, claim);

	if (rival && !fingerprints_agree(&rival->print, &claim->print))
		return false;
	if (!local_agrees(&claim->noted, claim->name, &claim->print))
		return false;

	/* Earlier files have that id too, and would get the names that are cached under it. */
	return !memo_is_shared(&claim->noted) || cache_has(&claim->noted, "elf") ||
	       (rival && rival->print.is_known);
}

static void settle_by_fingerprint(struct files *files, struct file *claim)
{
	g_autofree char *name = escape(claim->name);
	struct perfnet_build_id id = claim->noted;

	if (!claim->print.is_known) {
		settle_unheld(files, claim);
		return;
	}

	memo_add_fingerprint(&claim->stamp, &claim->print);
	if (!may_have_its_id(files, claim)) {
		message_debug("%s shares its build-id with another program, so it gets a new one",
			      name);
		memo_set_shared(&id);
		id = id_derive("twin", &claim->print, sizeof(claim->print), id_hash(&claim->noted));
	}
	give_verdict(files, claim, &id);
}

static void add_job(GArray *jobs, GHashTable *added, struct file *file)
{
	struct fingerprint_job job;

	if (!file || !file->held.handle || file->print.is_known || !g_hash_table_add(added, file))
		return;
	job = (struct fingerprint_job){ file->held.handle, file->held.size, &file->print };
	g_array_append_val(jobs, job);
}

bool claims_settle(struct files *files, GPtrArray *batch, GError **error)
{
	g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct fingerprint_job));
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
	g_autoptr(GPtrArray) rivals = g_ptr_array_new();
	bool ok;

	for (guint i = 0; i < batch->len; i++) {
		struct file *claim = batch->pdata[i];

		if (claim->kind != FILE_CLAIM || claim->same_as || settle_at_once(files, claim))
			continue;

		/* Records go on coming while we wait, and could end the rival's last map. */
		g_ptr_array_add(rivals, file_get(rival_of(files, claim)));
		g_ptr_array_add(doubtful, claim);
		add_job(jobs, added, claim);
		add_job(jobs, added, rival_of(files, claim));
	}

	ok = fingerprints_fetch(files->target->link, jobs, error);
	for (guint i = 0; i < doubtful->len; i++) {
		settle_by_fingerprint(files, doubtful->pdata[i]);
		file_put(files, rivals->pdata[i]);
	}
	return ok;
}
