// SPDX-License-Identifier: GPL-2.0
/* Looks for better symbols than the target had, and says what is still missing. */
#include "symbols/files.h"
#include "symbols/local.h"
#include "util/message.h"

static bool has_symbols(const struct file *file, struct elf_facts *facts)
{
	g_autofree char *path = cache_find(&file->id, "elf");

	*facts = (struct elf_facts) {};
	return (path && elf_inspect(path, facts) && facts->has_symbols) ||
	       cache_has(&file->id, "debug") || local_debug_file_exists(&file->id);
}

/* perf reads the "debug" part of an entry when the "elf" part is stripped. */
static void improve(const struct file *file)
{
	g_autoptr(GError) error = NULL;
	auto_draft draft = DRAFT_INIT;
	g_autofree char *program = cache_find(&file->id, "elf");
	g_autofree char *better = NULL;
	struct elf_facts facts;

	if (file->kind != FILE_ELF || file->derived || has_symbols(file, &facts))
		return;

	better = local_symbols(&file->id, true);
	if (!better || !elf_inspect(better, &facts) || !id_equal(&facts.id, &file->id))
		return;
	if (!facts.has_code && !program)
		return;
	if (!draft_open(&draft, &error) || !draft_copy(&draft, better, &error) ||
	    (!facts.has_code && !elf_copy_segments(draft.fd, program, &error)) ||
	    !cache_commit(&draft, &file->id, file->name, "debug", &error))
		message_warn("%s", error->message);
}

void files_improve(struct files *files)
{
	for (; files->fetching && files->improved < files->fetched->len; files->improved++) {
		message_status("looking for debug symbols: %u of %u", files->improved + 1,
			       files->fetched->len);
		improve(files->fetched->pdata[files->improved]);
	}
	message_clear_status();
}

static const char *trouble_of(const struct file *file, unsigned int output)
{
	const struct perfnet_build_id id = file_id_in(file, output);
	struct elf_facts facts;

	if (file->kind == FILE_ELF && has_symbols(file, &facts))
		return NULL;
	if (!cache_has(&id, file->kind == FILE_VDSO ? "vdso" : "elf"))
		return file->trouble ?:
			       "it was not fetched; record again, or give --symfs a tree that has it";
	if (file->kind != FILE_ELF)
		return NULL;
	if (file->derived)
		return "it is stripped and has no build-id; link it with -Wl,--build-id, and give --symfs";
	return facts.has_exports ?
		       "it is stripped of all but its exports; give --symfs a tree with the unstripped file" :
		       "it is stripped; give --symfs a tree with the unstripped file";
}

static int most_samples_first(const void *a, const void *b)
{
	u64 left = (*(struct file *const *)a)->samples, right = (*(struct file *const *)b)->samples;

	return (left < right) - (left > right);
}

void files_summarize(struct files *files, unsigned int output, u64 samples)
{
	guint i;

	g_ptr_array_sort(files->fetched, most_samples_first);
	for (i = 0; i < files->fetched->len; i++) {
		struct file *file = files->fetched->pdata[i];
		bool matters = files->fetching && file->samples;
		const char *trouble = matters ? trouble_of(file, output) : NULL;
		g_autofree char *name = escape(file->name);

		if (trouble)
			message_info("no symbols for %s (%.1f%% of samples): %s", name,
				     100.0 * (double)file->samples / (double)MAX(samples, 1),
				     trouble);
		file->touched = false;
		file->samples = 0;
		file_put(files, file);
	}
	g_ptr_array_set_size(files->fetched, 0);
	files->improved = 0;
}
