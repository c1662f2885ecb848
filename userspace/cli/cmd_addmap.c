// SPDX-License-Identifier: GPL-2.0
/* Gives a finished recording the names in a perf-PID.map. Only the cache changes. */
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "data/convert.h"
#include "data/scanner.h"
#include "symbols/elf_write.h"
#include "symbols/jit.h"
#include "symbols/runtime.h"
#include "util/message.h"

/* The generated code that the perf-PID.map describes. */
struct match {
	struct perfnet_build_id id;
	u32 pid;
	GString *others;	/* the pids whose code it could also be */
};

static GArray *read_map(const char *path, u32 pid, char **text, GError **error)
{
	g_autoptr(GArray) symbols = NULL;
	struct stat status;

	if (!stat(path, &status) && status.st_size > LARGEST_JIT_MAP) {
		fail(error, EFBIG, "%s is above the limit of 256 MiB", path);
		return NULL;
	}
	if (!g_file_get_contents(path, text, NULL, error))
		return NULL;

	/* An editor may have added a byte order mark. */
	symbols = jit_parse_map(*text + (g_str_has_prefix(*text, "\xef\xbb\xbf") ? 3 : 0), pid,
				false);
	if (!symbols->len)
		fail(error, EINVAL,
		     "%s has no lines of START SIZE NAME in UTF-8; give a perf-PID.map",
		     path);
	return symbols->len ? g_steal_pointer(&symbols) : NULL;
}

static void match_map(struct match *match, const struct perfnet_mmap2_record *map,
		      const GArray *symbols)
{
	g_autofree char *name = g_strdup_printf(JIT_NAME_FORMAT, map->pid);
	g_autofree char *listed = NULL;

	if (strcmp((const char *)(map + 1), name) != 0 ||
	    !jit_find(symbols, map->start, map->len))
		return;

	listed = g_strdup_printf(" -p %u,", map->pid);
	if (map->pid == match->pid)
		match->id = map->id;
	else if (match->others->len < 64 && !strstr(match->others->str, listed))
		g_string_append(match->others, listed);
}

static bool find_code(const char *path, const GArray *symbols, struct match *match, GError **error)
{
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
	const struct perf_event_header *record;
	auto_scanner scanner = {};
	struct section data;

	if (fd < 0)
		return fail_errno(error, "cannot read %s", path);
	if (!find_records(fd, &data))
		return fail(error, EINVAL,
			    "%s is not a perf.data file; give that first, then the map",
			    path);

	scanner = scanner_open(fd, data.offset, data.offset + data.size);
	while ((record = scanner_next(&scanner))) {
		if (as_map_of_file(record))
			match_map(match, as_map_of_file(record), symbols);
	}
	if (match->id.size)
		return true;
	if (!match->others->len)
		return fail(error, EINVAL,
			    "no process in %s has code at the map's addresses; give the map of a process that was recorded",
			    path);
	g_string_truncate(match->others, match->others->len - 1);
	return fail(error, ERROR_USAGE,
		    "the map's name does not tell which process of %s it is of; add%s", path,
		    match->others->str);
}

static bool cache_names(const struct match *match, const GArray *symbols, GError **error)
{
	const struct elf_image image = { .type = ET_DYN, .symbols = symbols };
	g_autofree char *name = g_strdup_printf(JIT_NAME_FORMAT, match->pid);
	auto_cache_temp temp = CACHE_TEMP_INIT;

	return cache_temp_open(&temp, error) && elf_write_image(temp.fd, &match->id, &image,
								error) &&
	       cache_overwrite(&temp, &match->id, name, "elf", error);
}

static u32 pid_of(const struct options *options)
{
	g_autofree char *base = g_path_get_basename(options->args[1]);

	if (options->pids->len)
		return g_array_index(options->pids, u32, 0);
	if (g_str_has_prefix(base, "perf-"))
		return g_ascii_strtoull(base + strlen("perf-"), NULL, 10);
	return 0;
}

int cmd_addmap(const struct options *options)
{
	g_autoptr(GString) others = g_string_new(NULL);
	struct match match = { .pid = pid_of(options), .others = others };
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	g_autoptr(GArray) symbols = read_map(options->args[1], match.pid, &text, &error);

	if (!symbols || !find_code(options->args[0], symbols, &match, &error) ||
	    !cache_names(&match, symbols, &error))
		return error_report(error);
	message_info("added %u names for process %u of %s", symbols->len, match.pid,
		     options->args[0]);
	return EXIT_SUCCESS;
}
