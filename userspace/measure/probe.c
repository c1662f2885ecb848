// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "measure/cgroups.h"
#include "measure/probe.h"
#include "measure/sdt.h"
#include "symbols/elf.h"
#include "symbols/files.h"
#include "util/message.h"

/* Returns a reference to the file, with all that can be had of it in the cache. */
static struct file *fetch_program(struct files *files, const char *path, GError **error)
{
	g_autoptr(GByteArray) reply = link_call(files->target->link, PERFNET_IDENTIFY, path,
						strlen(path) + 1, error);
	struct file *pending, *file;
	bool ok;

	if (!reply)
		return NULL;
	if (!reply->len && !(files->target->caps & PERFNET_CAP_NAMES)) {
		fail(error, ENOENT,
		     "it has no build-id; update the target's perfnet, or give a file offset in place of the name");
		return NULL;
	}

	pending = files_get_pending(files, path, NULL, 0, 0);
	pending->note_id = id_from(reply->data, reply->len);
	pending->probed = true;
	files_queue(files, pending);
	ok = files_hold(files, error);
	file = file_get(pending->same_as);
	file_put(files, pending);

	files_touch(files, file, 0);
	ok = ok && files_fetch(files, 0, error) && files_hold(files, error);
	files_add_debug_info(files);
	if (ok && cache_has(&file->id, "elf"))
		return file;
	if (ok)
		fail(error, ENOENT, "%s", file->trouble ?: "it cannot be cached");
	file_put(files, file);
	return NULL;
}

/* Returns the file offsets that are @beyond the starts of @function, or for NULL that offset. */
static GArray *find_offsets(struct target *target, const char *path, const char *function,
			    u64 beyond, GError **error)
{
	struct files *files = files_new(target, true);
	struct file *file = fetch_program(files, path, error);
	g_autofree char *program = file ? cache_find(&file->id, "elf") : NULL;
	g_autofree char *debug = NULL;
	GArray *offsets = NULL;

	if (file) {
		debug = file_debug_path(file);
		offsets = function ?
			  elf_function_offsets(program, debug ?: program, function, error) :
			  g_array_set_size(g_array_new(false, true, sizeof(u64)), 1);
	}
	for (guint i = 0; offsets && i < offsets->len; i++) {
		g_array_index(offsets, u64, i) += beyond;
		if (!elf_may_probe(program, debug ?: program, g_array_index(offsets, u64, i),
				   target->machine, error))
			g_array_unref(g_steal_pointer(&offsets));
	}
	file_put(files, file);
	files_free(files);
	return offsets;
}

/* In "operator+" and "operator+=", the sign is part of the name. */
static const char *find_offset(const char *place)
{
	const char *plus = strrchr(place, '+');

	return plus && g_ascii_isdigit(plus[1]) ? plus : strchr(place, '\0');
}

/* The kernel takes only a file offset, so the host finds the offsets of the function. */
static GPtrArray *resolve_places(struct target *target, const struct probe *probe, GError **error)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	const char *offset = find_offset(probe->place);
	g_autofree char *function = g_strndup(probe->place, offset - probe->place);
	g_autoptr(GArray) starts = NULL;
	guint i;

	if (probe->user && g_ascii_isdigit(*probe->place) && machine_is(target->machine, "arm")) {
		starts = find_offsets(target, probe->path, NULL,
				      g_ascii_strtoull(probe->place, NULL, 0), error);
		if (!starts)
			return NULL;
	}
	if (!probe->user || g_ascii_isdigit(*probe->place)) {
		g_ptr_array_add(places, g_strconcat(probe->path ?: "", probe->user ? ":" : "",
						    probe->place, NULL));
		return g_steal_pointer(&places);
	}

	starts = find_offsets(target, probe->path, function, g_ascii_strtoull(offset, NULL, 0),
			      error);
	if (!starts)
		return NULL;
	if (starts->len > 1 && *offset) {
		fail(error, ERROR_USAGE,
		     "several functions are called '%s', so an offset means nothing; use --probe with perf probe -D",
		     function);
		return NULL;
	}
	for (i = 0; i < starts->len; i++)
		g_ptr_array_add(places, g_strdup_printf("%s:0x%" PRIx64, probe->path,
							g_array_index(starts, u64, i)));
	return g_steal_pointer(&places);
}

/* Adds a remedy to the kernel's own words, which older kernels replace with an errno. */
static void add_remedy(const struct probe *probe, GError **error)
{
	g_autofree char *words = g_strdup((*error)->message);
	int code = (*error)->code;
	const char *remedy;

	if (code == EADDRNOTAVAIL || strstr(words, "not unique"))
		remedy = "several functions have that name, so use --probe with perf probe -D";
	else if (!probe->user && (code == ENOENT || strstr(words, "probed address or symbol")))
		remedy = "the target has no such function, or it is inlined or in an unloaded module";
	else if (code == EINVAL || code == EILSEQ)
		remedy = "check the place and the arguments";
	else
		return;

	g_clear_error(error);
	fail(error, ERROR_USAGE, "%s; %s", words, remedy);
}

/* Returns the probe's group. If the name is in use, the kernel adds the place to that event. */
static char *add_place(struct target *target, const struct probe *probe, const char *place,
		       GError **error)
{
	const struct perfnet_probe header = {
		.index = htole32(target->nr_probes),
		.flags = htole32((probe->user ? PERFNET_PROBE_USER : 0) |
				 (probe->on_return ? PERFNET_PROBE_RETURN : 0)),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_reader in;

	append(request, &header, sizeof(header));
	append_text(request, probe->name);
	append(request, place, strlen(place));
	append(request, " ", 1);
	append_text(request, probe->arguments);
	reply = link_call(target->link, PERFNET_PROBE, request->data, request->len, error);
	if (!reply)
		return NULL;

	target->nr_probes++;
	in = reader_of(reply);
	return escape(perfnet_get_text(&in));
}

/*
 * On RISC-V, Linux 6.12 keeps the first eight bytes of a function for ftrace. They leave the
 * arguments' registers alone, so a probe may go after them. A return probe may not.
 */
static char *add_after_ftrace(struct target *target, const struct probe *probe, GError **error)
{
	g_autofree char *place = g_strconcat(probe->place, "+8", NULL);

	g_clear_error(error);
	if (!probe->on_return && !strstr(probe->arguments, "$arg"))
		return add_place(target, probe, place, error);
	fail(error, ERROR_USAGE,
	     "this RISC-V kernel takes no kretprobe and no $arg; use a kprobe, and %%a0 for $arg1");
	return NULL;
}

static bool entry_is_refused(const struct target *target, const struct probe *probe,
			     const GError *trouble)
{
	return trouble && machine_is(target->machine, "riscv64") && !probe->user &&
	       !*find_offset(probe->place) && strstr(trouble->message, "Failed to register");
}

static char *probe_create(struct event_source *source, const struct probe *probe, GError **error)
{
	g_autofree char *what = escape(probe->user ? probe->path : probe->place);
	struct target *target = (struct target *)source;
	g_autoptr(GError) trouble = NULL;
	g_autoptr(GPtrArray) places = resolve_places(target, probe, &trouble);
	char *group = NULL;
	guint i;

	for (i = 0; !trouble && i < places->len; i++) {
		g_free(group);
		group = add_place(target, probe, places->pdata[i], &trouble);
	}
	if (entry_is_refused(target, probe, trouble))
		group = add_after_ftrace(target, probe, &trouble);
	if (trouble) {
		add_remedy(probe, &trouble);
		fail(error, trouble->code, "cannot probe %s: %s", what, trouble->message);
	} else if (places->len > 1) {
		message_info("%s is probed at %u places in %s", probe->place, places->len, what);
	}
	return group;
}

void probes_allow(struct target *target, const struct options *options)
{
	target->source.probe = probe_create;
	target->source.find_sdt = sdt_find;
	target->source.cgroups = cgroups_names;
	target->measured = options;
	target->nr_probes = 0;
}
