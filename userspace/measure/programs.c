// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "measure/programs.h"
#include "measure/walk.h"
#include "ssh/job.h"

/* In "taskset 1 env A=b prog", the program is not the first word. */
#define MOST_WORDS	8
#define MOST_ORIGINS	16
#define MOST_FILES	4096
#define MOST_FOLDERS	64

static bool is_new(struct program_search *search, const char *key)
{
	return !search->failure && g_hash_table_size(search->seen) < MOST_FILES &&
	       g_hash_table_add(search->seen, g_strdup(key));
}

/* Most paths are guesses, so a file that is missing or is no program is no failure. */
static bool try_to_open(struct program_search *search, struct remote_elf *elf, const char *path)
{
	g_autoptr(GError) refusal = NULL;

	if (remote_elf_open(elf, search->target, path, &refusal))
		return true;
	if (!search->failure && (link_failure(search->target->link) || refusal->code == EPERM))
		search->failure = g_steal_pointer(&refusal);
	return false;
}

/* Two paths may lead to one file, which must not be probed twice. */
static bool visit_once(struct program_search *search, const char *path, struct remote_elf *elf)
{
	g_autofree char *key =
		g_strdup_printf("inode %" PRIu64 " %" PRIu64, elf->device, elf->inode);

	if (!is_new(search, key))
		return false;
	search->visit(search->data, path, elf);
	return true;
}

/* A library to look for, and the folders to try, with colons between them. */
struct need {
	char *name, *folders;
};

/* A text that is too long for a path is taken for none. */
static const char *dynamic_text(const Elf_Data *texts, u64 at)
{
	const char *start = texts->d_buf;

	if (at >= texts->d_size || !memchr(start + at, '\0', MIN(texts->d_size - at, PATH_MAX)))
		return "";
	return start + at;
}

/* The dynamic linker's cache cannot be read from here, so these are its usual folders. */
static char *library_folders(const struct program_search *search, const char *path, const char *own,
			     int word)
{
	g_autofree char *origin = g_path_get_dirname(path);
	GString *folders = g_string_new(own);
	const struct machine *machine = machine_of(search->target->machine);
	const char *multiarch = word < machine->word ? machine->multiarch_32 : machine->multiarch;

	g_string_replace(folders, "${ORIGIN}", "$ORIGIN", 0);
	g_string_replace(folders, "$ORIGIN", origin, MOST_ORIGINS);
	g_string_append_printf(folders, ":/usr/local/lib:/lib/%s:/usr/lib/%s", multiarch,
			       multiarch);
	g_string_append(folders, ":/lib64:/usr/lib64:/lib:/usr/lib");
	return g_string_free(folders, false);
}

static void add_needs(struct program_search *search, const char *path, struct remote_elf *elf,
		      GArray *needs)
{
	Elf_Data *entries = remote_elf_section(elf, ".dynamic");
	Elf_Data *texts = entries ? remote_elf_section(elf, ".dynstr") : NULL;
	int word = gelf_getclass(elf->file.elf) == ELFCLASS32 ? 4 : 8;
	const char *own = "";
	GElf_Dyn entry;

	for (int i = 0; texts && gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || (entry.d_tag == DT_RPATH && !*own))
			own = dynamic_text(texts, entry.d_un.d_val);

	for (int i = 0; texts && gelf_getdyn(entries, i, &entry); i++) {
		const char *name = dynamic_text(texts, entry.d_un.d_val);

		if (entry.d_tag == DT_NEEDED && is_new(search, name))
			g_array_append_vals(needs, &(struct need){
				g_strdup(name), library_folders(search, path, own, word) }, 1);
	}
}

/* Visits the first file of that name in the folders. A full path needs no folder. */
static void find_and_visit(struct program_search *search, struct need need, GArray *needs)
{
	g_auto(GStrv) folders = g_strsplit(*need.name == '/' ? "/" : need.folders, ":",
					   MOST_FOLDERS);

	for (char **folder = folders; *folder && !search->failure; folder++) {
		g_autofree char *path = g_build_filename(*folder, need.name, NULL);
		auto_remote_elf elf = { .file.fd = -1 };

		if (**folder != '/' || strlen(path) >= PATH_MAX ||
		    !try_to_open(search, &elf, path))
			continue;
		if (visit_once(search, path, &elf))
			add_needs(search, path, &elf, needs);
		break;
	}
	g_free(need.name);
	g_free(need.folders);
}

/* The module starts a command in the root folder. */
static void add_word(struct program_search *search, const char *word, GArray *needs)
{
	struct job *job = search->target->job;
	struct need need = { job ? job_find_program(job, word) : g_strdup(word), NULL };

	if (need.name) {
		need.folders = g_strdup(strchr(need.name, '/') ? "/" : PERFNET_SEARCH_PATH);
		g_array_append_val(needs, need);
	}
}

void programs_of_command(struct program_search *search, char **argv)
{
	g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct need));

	for (int i = 0; i < MOST_WORDS && argv[i]; i++)
		if (*argv[i] && *argv[i] != '-' && !strchr(argv[i], '\n'))
			add_word(search, argv[i], needs);
	for (guint i = 0; i < needs->len; i++)
		find_and_visit(search, g_array_index(needs, struct need, i), needs);
}

static bool visit_if_mapped(struct program_search *search, const struct perfnet_mmap2_record *map,
			    const char *path)
{
	auto_remote_elf elf = { .file.fd = -1 };

	if (!try_to_open(search, &elf, path))
		return false;
	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
	    (elf.id.size != map->id.size || memcmp(elf.id.bytes, map->id.bytes, elf.id.size) != 0))
		return false;
	visit_once(search, path, &elf);
	return true;
}

/* In a container, the path is good only from the process's own root. */
static bool take_map(void *data, const struct perf_event_header *record,
		     GError **error G_GNUC_UNUSED)
{
	const struct perfnet_mmap2_record *map = (const void *)record;
	const char *path = (const char *)(map + 1);
	g_autofree char *inside = NULL;
	g_autofree char *id = NULL;
	g_autofree char *key = NULL;

	if (record->type != PERF_RECORD_MMAP2 || path[0] != '/' || path[1] == '/')
		return true;

	id = g_base64_encode((const u8 *)&map->id, sizeof(map->id));
	key = g_strconcat(id, path, NULL);
	inside = g_strdup_printf("/proc/%u/root%s", map->pid, path);
	if (is_new(data, key) && !visit_if_mapped(data, map, path))
		visit_if_mapped(data, map, inside);
	return true;
}

void programs_running(struct program_search *search, const GArray *ids)
{
	g_autoptr(GError) cut = NULL;

	for (guint i = 0; !cut && !search->failure && i < MAX(ids->len, 1); i++)
		walk_tasks(search->target, 0, ids->len ? g_array_index(ids, u32, i) : 0, take_map,
			   search, &cut);
	search->failure = search->failure ?: g_steal_pointer(&cut);
}

struct program_search programs_begin(struct target *target, program_fn *visit, void *data)
{
	return (struct program_search) {
		.target = target, .visit = visit, .data = data,
		.seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

bool programs_end(struct program_search *search, GError **error)
{
	g_hash_table_unref(search->seen);
	if (search->failure)
		g_propagate_error(error, search->failure);
	return !search->failure;
}
