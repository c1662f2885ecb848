// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "measure/probe.h"
#include "symbols/elf.h"
#include "symbols/files.h"
#include "util/message.h"

static bool cache_program(struct target *target, const struct perfnet_build_id *id,
			  const char *path, GError **error)
{
	struct files *files = files_new(target, true);
	struct file *file = files_named(files, FILE_ELF, id, path);
	bool ok;

	files_touch(files, file, 0);
	ok = files_fetch(files, 0, error);
	files_improve(files);
	if (ok && !cache_has(id, "elf"))
		ok = fail(error, ENOENT, "%s", file->trouble ?: "it cannot be cached");
	file_put(files, file);
	files_free(files);
	return ok;
}

/* The kernel takes only a file offset, so the host looks the function up. */
static char *resolve(struct target *target, const struct probe *probe, GError **error)
{
	g_autofree char *function = g_strndup(probe->place, strcspn(probe->place, "+"));
	g_autoptr(GByteArray) reply = NULL;
	g_autofree char *program = NULL;
	g_autofree char *debug = NULL;
	struct perfnet_build_id id;
	u64 offset;

	if (g_ascii_isdigit(*probe->place))
		return g_strdup_printf("%s:%s", probe->path, probe->place);

	reply = link_call(target->link, PERFNET_IDENTIFY, probe->path, strlen(probe->path) + 1,
			  error);
	if (!reply)
		return NULL;

	id = id_from(reply->data, reply->len);
	if (!id.size) {
		fail(error, ENOENT, "it has no build-id; give a file offset in place of the name");
		return NULL;
	}
	if (!cache_program(target, &id, probe->path, error))
		return NULL;

	program = cache_find(&id, "elf");
	debug = cache_find(&id, "debug");
	if (!elf_function_offset(program, debug ?: program, function, &offset, error))
		return NULL;
	offset += g_ascii_strtoull(probe->place + strlen(function), NULL, 0);
	return g_strdup_printf("%s:0x%" PRIx64, probe->path, offset);
}

/* Adds a remedy to the kernel's own words, which older kernels replace with an errno. */
static void explain(const struct probe *probe, GError **error)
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

char *probe_create(struct event_source *source, const struct probe *probe, GError **error)
{
	struct target *target = (struct target *)source;
	const struct perfnet_probe header = {
		.index = htole32(target->nr_probes),
		.flags = htole32((probe->user ? PERFNET_PROBE_USER : 0) |
				 (probe->on_return ? PERFNET_PROBE_RETURN : 0)),
	};
	g_autoptr(GByteArray) request = g_byte_array_new();
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GError) trouble = NULL;
	g_autofree char *resolved = probe->user ? resolve(target, probe, &trouble) : NULL;
	const char *place = resolved ?: probe->place;
	g_autofree char *what = escape(probe->user ? probe->path : probe->place);
	struct perfnet_reader in;

	if (!trouble) {
		append(request, &header, sizeof(header));
		append_text(request, probe->name);
		append(request, place, strlen(place));
		append(request, " ", 1);
		append_text(request, probe->arguments);
		reply = link_call(target->link, PERFNET_PROBE, request->data, request->len,
				  &trouble);
	}
	if (trouble) {
		explain(probe, &trouble);
		fail(error, trouble->code, "cannot probe %s: %s", what, trouble->message);
		return NULL;
	}

	target->nr_probes++;
	in = reader_of(reply);
	return escape(perfnet_get_text(&in));
}
