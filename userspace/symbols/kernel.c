// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/mman.h>

#include "data/format.h"
#include "symbols/cache.h"
#include "symbols/elf.h"
#include "symbols/kernel.h"
#include "util/message.h"

/* More than any kernel's text. perf finds the true end in the symbols. */
#define LONGEST_TEXT		(128 << 20)
#define LONGEST_KALLSYMS	(256 << 20)

struct module {
	u64 serial, start, size;
	struct perfnet_build_id id;
	char *path;
	bool gone;
};

/* On x86 the two are one address, and readers know that name best. */
static const char *anchor(const struct kernel *kernel)
{
	return strcmp(kernel->target->machine, "x86_64") ? "_stext" : "_text";
}

static bool ends_text(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "__start_rodata");
}

/* Moves *@next on; to 0 at the end of the text. */
static bool fetch_piece(struct kernel *kernel, u64 *next, GString *lines, GError **error)
{
	const struct perfnet_value from = { htole64(*next) };
	g_autoptr(GByteArray) reply = link_call(kernel->target->link, PERFNET_KALLSYMS, &from,
						sizeof(from), error);
	g_autoptr(GArray) symbols = NULL;
	struct perfnet_reader in;
	guint i;

	if (!reply)
		return false;

	append(reply, "", 1);
	in = reader_of(reply);
	*next = perfnet_get_le64(&in);
	if (!in.left || (*next && *next <= le64toh(from.value)))
		return fail(error, EPROTO,
			    "the target broke the protocol: its symbols do not advance");

	symbols = symbols_parse((char *)in.next);
	for (i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		bool last = ends_text(symbol->name);

		/* Hotspot gives the last name to every higher address. */
		g_string_append_printf(lines, "%016" PRIx64 " T %s\n", symbol->start,
				       last ? "[unknown]" : symbol->name);
		if (last) {
			*next = 0;
			break;
		}
	}
	return true;
}

static bool fetch_kallsyms(struct kernel *kernel, GError **error)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	u64 next = kernel->target->text, total = 0;
	auto_draft draft = DRAFT_INIT;

	if (!draft_open(&draft, error))
		return false;

	g_string_printf(lines, "%016" PRIx64 " T %s\n", next, anchor(kernel));

	/* A target that cannot tell where its text starts says why when it is asked. */
	do {
		message_status("fetching the kernel's symbols: %.1f MB", (double)total / 1e6);
		if (!fetch_piece(kernel, &next, lines, error) ||
		    !draft_write(&draft, lines->str, lines->len, error))
			return false;
		total += lines->len;
		if (total > LONGEST_KALLSYMS)
			return fail(error, EFBIG,
				    "the kernel's symbols are above the limit of 256 MiB");
		g_string_truncate(lines, 0);
	} while (next);
	message_debug("fetched " KERNEL_NAME " (%" PRIu64 " bytes)", total);
	return cache_commit(&draft, &kernel->id, KERNEL_NAME, "kallsyms", error);
}

static void free_module(void *data)
{
	g_free(((struct module *)data)->path);
	g_free(data);
}

/* A cache that cannot be written costs names, which is no reason to lose a recording. */
static bool survive(struct kernel *kernel, GError *trouble, const char *what, GError **error)
{
	if (kernel->target->link->failure || trouble->code == EPROTO)
		return fail(error, trouble->code, "%s", trouble->message);
	message_warn("no symbols for %s: %s", what, trouble->message);
	return true;
}

struct kernel *kernel_new(struct target *target, bool fetching, GError **error)
{
	g_autoptr(GByteArray) notes = target_read_bytes(target, "sys/kernel/notes", NULL);
	struct kernel *kernel = g_new0(struct kernel, 1);
	g_autoptr(GError) trouble = NULL;

	kernel->target = target;
	kernel->fetching = fetching;
	kernel->modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_module);
	kernel->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					      (GDestroyNotify)g_array_unref);

	if (!notes || !perfnet_notes_build_id(notes->data, notes->len, 4, &kernel->id))
		kernel->id = id_derive("boot", target->link->channel.hello.boot_id, PERFNET_ID_SIZE,
				       0);
	if (!fetching)
		return kernel;

	kernel->id = id_derive("kallsyms", kernel->id.bytes, kernel->id.size, target->text);
	if (cache_has(&kernel->id, "kallsyms") || fetch_kallsyms(kernel, &trouble) ||
	    survive(kernel, trouble, "the kernel", error))
		return kernel;

	kernel_free(kernel);
	return NULL;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;

	g_hash_table_unref(kernel->modules);
	g_hash_table_unref(kernel->names);
	g_free(kernel);
}

bool kernel_is_stale(const struct kernel *kernel)
{
	return kernel->epoch != kernel->target->link->inbox.state.modules;
}

static bool fetch_module(struct kernel *kernel, const struct module *module, const char *name,
			 GError **error)
{
	const struct perfnet_value serial = { htole64(module->serial) };
	g_autoptr(GByteArray) reply = link_call(kernel->target->link, PERFNET_MODULE_SYMBOLS,
						&serial, sizeof(serial), error);
	g_autoptr(GArray) symbols = NULL;
	auto_draft draft = DRAFT_INIT;

	if (!reply)
		return false;

	message_debug("fetched [%s] (%u bytes)", name, reply->len);
	append(reply, "", 1);
	symbols = symbols_parse((char *)reply->data);
	return draft_open(&draft, error) &&
	       elf_write_symbols(draft.fd, &module->id, kernel->target->machine, true, symbols,
				 error) &&
	       cache_commit(&draft, &module->id, module->path, "elf", error);
}

/* perf keeps one set of symbols for each module name, so another build needs another name. */
static char *path_for(struct kernel *kernel, const char *name, const struct perfnet_build_id *id)
{
	GArray *builds = g_hash_table_lookup(kernel->names, name);
	guint n = 0;

	if (!builds) {
		builds = g_array_new(false, false, sizeof(*id));
		g_hash_table_insert(kernel->names, g_strdup(name), builds);
	}
	while (n < builds->len && !id_equal(&g_array_index(builds, struct perfnet_build_id, n), id))
		n++;
	if (n == builds->len)
		g_array_append_vals(builds, id, 1);
	return n ? g_strdup_printf("/perfnet/%s~%u.ko", name, n + 1) :
		   g_strdup_printf("/perfnet/%s.ko", name);
}

static struct module *add_module(struct kernel *kernel, const struct perfnet_module *wire,
				 GError **error)
{
	g_autofree char *name = g_strndup(wire->name, sizeof(wire->name));
	struct module *module = g_new0(struct module, 1);
	g_autoptr(GError) trouble = NULL;

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", '_');
	module->serial = le64toh(wire->serial);
	module->start = le64toh(wire->start);
	module->size = le64toh(wire->size);
	module->id = id_derive("module", wire->digest, sizeof(wire->digest), 0);
	module->path = path_for(kernel, name, &module->id);
	g_hash_table_insert(kernel->modules, &module->serial, module);

	if (!kernel->fetching || cache_has(&module->id, "elf") ||
	    fetch_module(kernel, module, name, &trouble) || survive(kernel, trouble, name, error))
		return module;
	return NULL;
}

static void append_map(GByteArray *out, u64 sample_type, const struct module *module, u64 pgoff,
		       const struct trailer *trailer)
{
	const struct perfnet_mmap2_record map = {
		.header.type = PERF_RECORD_MMAP2,
		.header.misc = PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID,
		.pid = UINT32_MAX,
		.start = module->start,
		.len = module->size,
		.pgoff = pgoff,
		.id = module->id,
		.prot = PROT_READ | PROT_EXEC,
	};

	if (module->size)
		record_append(out, sample_type, &map, sizeof(map), module->path, trailer);
}

/* The one record that makes perf drop a kernel map, so that the address can be reused. */
static void append_unload(GByteArray *out, u64 sample_type, const struct module *module,
			  const struct trailer *trailer)
{
	const struct {
		struct perf_event_header header;
		u64 address;
		u32 len;
		u16 type, flags;
	} record = {
		.header.type = PERF_RECORD_KSYMBOL,
		.address = module->start,
		.len = module->size,
		.type = PERF_RECORD_KSYMBOL_TYPE_OOL,
		.flags = PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
	};

	record_append(out, sample_type, &record, sizeof(record), module->path, trailer);
}

bool kernel_update(struct kernel *kernel, GByteArray *out, u64 sample_type, u64 event_id,
		   GError **error)
{
	struct trailer trailer = { .pid = UINT32_MAX, .id = event_id };
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_module wire;
	struct perfnet_reader in;

	kernel->epoch = kernel->target->link->inbox.state.modules;
	reply = link_call(kernel->target->link, PERFNET_MODULES, NULL, 0, error);
	if (!reply)
		return false;

	for (in = reader_of(reply); perfnet_get(&in, &wire, sizeof(wire));) {
		struct module *module = g_hash_table_lookup(kernel->modules,
							    &(u64){ le64toh(wire.serial) });

		if (!module) {
			module = add_module(kernel, &wire, error);
			if (!module)
				return false;
			trailer.time = le64toh(wire.loaded);
			append_map(out, sample_type, module, 0, &trailer);
		}
		if (wire.unloaded && !module->gone) {
			module->gone = true;
			trailer.time = le64toh(wire.unloaded);
			append_unload(out, sample_type, module, &trailer);
		}
	}
	return true;
}

void kernel_append_maps(const struct kernel *kernel, GByteArray *out, u64 sample_type,
			u64 event_id)
{
	g_autofree char *name = g_strconcat(KERNEL_NAME, anchor(kernel), NULL);
	const struct trailer trailer = { .pid = UINT32_MAX, .id = event_id };
	struct module core = { 0, kernel->target->text, LONGEST_TEXT, kernel->id, name, false };
	g_autoptr(GByteArray) modules = g_byte_array_new();
	struct module *module;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, kernel->modules);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&module)) {
		if (module->start > core.start)
			core.size = MIN(core.size, module->start - core.start);
		if (!module->gone)
			append_map(modules, sample_type, module, 0, &trailer);
	}
	append_map(out, sample_type, &core, core.start, &trailer);
	append(out, modules->data, modules->len);
}

void kernel_append_module_ids(const struct kernel *kernel, GByteArray *out)
{
	struct module *module;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, kernel->modules);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&module))
		append_build_id(out, &module->id, module->path, true);
}
