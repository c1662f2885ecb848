// SPDX-License-Identifier: GPL-2.0
/* Reports which code has no names, its share of the samples, and what to do about it. */
#include "symbols/elf_coverage.h"
#include "symbols/files.h"
#include "util/message.h"

void report_unnamed(const char *what, u64 samples, u64 all, const char *trouble)
{
	g_autofree char *name = escape(what);

	if (samples && trouble)
		message_info("no symbols for %s (%.1f%% of samples): %s", name,
			     100.0 * (double)samples / (double)MAX(all, 1), trouble);
}

static const char *why_stripped(const struct file *file, const char *path)
{
	struct elf_facts facts;

	if (file_has_symbols(file))
		return "its symbols leave that code out; link it from objects that are not stripped";
	if (file->trouble)
		return file->trouble;

	elf_inspect(path, &facts);
	if (!*facts.linker_id && !*facts.link)
		return "it is stripped and has no build-id; link it with -Wl,--build-id, and give --symfs";
	return "it is stripped; install its debug file on the target, or give --symfs a tree with the unstripped file";
}

static void summarize_program(const struct file *file, u64 samples)
{
	g_autofree char *path = file_code_path(file);
	g_autofree char *debug = file_debug_path(file);
	g_autofree char *part = g_strconcat("some of ", file->name, NULL);
	u64 unnamed;

	if (!path)
		report_unnamed(file->name, file->samples, samples,
			       file->trouble ?: "it was not fetched; record again, or " GIVE_SYMFS);
	if (!path || file->kind != FILE_ELF)
		return;

	unnamed = (u64)(elf_unnamed_share(path, debug, file->samples_at) * (double)file->samples +
			0.5);
	if (unnamed)
		report_unnamed(unnamed < file->samples ? part : file->name, unnamed, samples,
			       why_stripped(file, path));
}

static const char *why_uncovered(const struct file *file, bool has_dump)
{
	if (!has_dump)
		return "its map lacks that code, or gives it two names; have the runtime write a jitdump, or give a fuller map to perfnet addmap";
	if (file->jit.ended)
		return "its jitdump lacks that code; have the runtime write /tmp/perf-PID.map as well";
	return "its jitdump does not have that code yet; let the runtime end before the recording does";
}

static void summarize_jit(const struct file *file, unsigned int output, u64 samples)
{
	const struct perfnet_build_id id = file_id_in_output(file, output);
	const struct file *dump = file->jit.dump;
	g_autofree char *part = g_strconcat("some of ", file->name, NULL);
	bool has_dump = dump && dump->copy.path && !dump->trouble;

	if (!has_dump && !(file->jit.texts && file->jit.symbols) && !cache_has(&id, "elf"))
		report_unnamed(file->name, file->samples, samples,
			       (dump ? dump->trouble : NULL) ?: file->trouble ?:
			       "it was not fetched; give the process's map to perfnet addmap");
	else
		report_unnamed(part, file->jit.unnamed, samples, why_uncovered(file, has_dump));
}

static int most_samples_first(const void *a, const void *b)
{
	u64 left = (*(struct file *const *)a)->samples, right = (*(struct file *const *)b)->samples;

	return (left < right) - (left > right);
}

void files_summarize(struct files *files, unsigned int output, u64 samples)
{
	g_ptr_array_sort(files->fetched, most_samples_first);
	for (guint i = 0; i < files->fetched->len; i++) {
		struct file *file = files->fetched->pdata[i];

		if (files->fetching && file->kind == FILE_JIT)
			summarize_jit(file, output, samples);
		else if (files->fetching && file->samples)
			summarize_program(file, samples);
		file->touched = false;
		file->samples = 0;
		file->jit.unnamed = 0;
		g_clear_pointer(&file->samples_at, g_hash_table_unref);
		file_put(files, file);
	}
	if (files->fetching)
		report_unnamed("addresses outside any map", files->unmapped, samples,
			       "that code was moved by mremap, or the record of its map was lost; start recording after the move, or try a larger -m");
	g_ptr_array_set_size(files->fetched, 0);
	files->debug_searched = 0;
	files->unmapped = 0;
}
