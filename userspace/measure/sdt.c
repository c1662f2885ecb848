// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "measure/programs.h"
#include "measure/sdt.h"
#include "options/spelling.h"
#include "util/message.h"

#define NOTE_OWNER	"stapsdt"
#define NOTE_TYPE	3
#define NAME_CHARS	G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

struct search {
	const char *provider, *name;
	GPtrArray *sites;
	GPtrArray *others;	/* the names of those that do not match */
};

static void site_free(void *data)
{
	struct sdt_site *site = data;

	g_free(site->provider);
	g_free(site->name);
	g_free(site->path);
	g_free(site->arguments);
	g_free(site);
}

static u64 take_address(struct perfnet_reader *in, Elf *elf)
{
	return gelf_getclass(elf) == ELFCLASS32 ? perfnet_get_le32(in) : perfnet_get_le64(in);
}

static bool is_plain(const char *name)
{
	return *name && !name[strspn(name, NAME_CHARS)];
}

/*
 * A note has three addresses: the probe's, that of .stapsdt.base when the file was linked, and the
 * semaphore's. Prelinking moves the file, and leaves the notes as they were.
 */
static void take_note(struct search *search, const char *path, Elf *elf, struct perfnet_reader in)
{
	u64 address = take_address(&in, elf), base = take_address(&in, elf);
	u64 semaphore = take_address(&in, elf), moved = 0;
	const char *provider = perfnet_get_text(&in), *name = perfnet_get_text(&in);
	const char *arguments = perfnet_get_text(&in);
	struct sdt_site site = {};
	GElf_Shdr header;

	if (elf_section_named(elf, ".stapsdt.base", &header) && base)
		moved = header.sh_addr - base;
	if (in.failed || !is_plain(provider) || !is_plain(name) ||
	    !elf_offset_of(elf, address + moved, &site.offset) ||
	    (semaphore && !elf_offset_of(elf, semaphore + moved, &site.semaphore)))
		return;

	if (fnmatch(search->provider, provider, 0) || fnmatch(search->name, name, 0)) {
		g_ptr_array_add(search->others, g_strdup_printf("sdt_%s:%s", provider, name));
		return;
	}
	site.provider = g_strdup(provider);
	site.name = g_strdup(name);
	site.path = g_strdup(path);
	site.arguments = g_strdup(arguments);
	g_ptr_array_add(search->sites, g_memdup2(&site, sizeof(site)));
}

static void take_file(void *search, const char *path, struct remote_elf *remote)
{
	Elf_Data *notes = remote_elf_section(remote, ".note.stapsdt");
	size_t at = 0, owner, body;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &owner, &body))) {
		const u8 *bytes = notes->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			take_note(search, path, remote->file.elf,
				  (struct perfnet_reader){ bytes + body, note.n_descsz, false });
	}
}

static bool search_file(struct target *target, struct search *search, const char *path,
			GError **error)
{
	auto_remote_elf remote = { .file.fd = -1 };
	g_autofree char *safe = escape(path);

	if (!remote_elf_open(&remote, target, path, error)) {
		g_prefix_error(error, "cannot read the target's %s: ", safe);
		return false;
	}
	take_file(search, path, &remote);
	return true;
}

/* A command may be a script, whose programs the target may well be running already. */
static bool search_measured(struct target *target, struct search *search, GError **error)
{
	const struct options *options = target->measured;
	const GArray *ids = options_named_tasks(options);
	struct program_search programs = programs_begin(target, take_file, search);

	if (options->command != COMMAND_LIST && !ids->len)
		programs_of_command(&programs, options->args);
	if (!search->sites->len || options_have_scope(options))
		programs_running(&programs, ids);
	return programs_end(&programs, error);
}

static bool explain_absence(const struct search *search, const char *path, GError **error)
{
	g_autofree char *wanted = g_strdup_printf("sdt_%s:%s", search->provider, search->name);
	g_autofree char *safe = escape(path ?: "the files of what is measured");
	g_autofree char *hint = spelling_hint(wanted, search->others,
		path ? "'perfnet list sdt@PATH' shows a file's probes" :
		       "name its file, as in sdt_PROVIDER:NAME@/PATH");

	return fail(error, ERROR_USAGE, "there is no USDT probe %s in %s; %s", wanted, safe, hint);
}

GPtrArray *sdt_find(struct event_source *source, const char *provider, const char *name,
		    const char *path, GError **error)
{
	g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(site_free);
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
	struct search search = { provider, name, sites, others };
	struct target *target = (struct target *)source;

	if (!(target->caps & PERFNET_CAP_NAMES)) {
		fail(error, EOPNOTSUPP,
		     "the target's perfnet is too old for USDT probes; update it");
		return NULL;
	}
	if (!(path ? search_file(target, &search, path, error) :
		     search_measured(target, &search, error)) ||
	    (!sites->len && !explain_absence(&search, path, error)))
		return NULL;
	return g_steal_pointer(&sites);
}
