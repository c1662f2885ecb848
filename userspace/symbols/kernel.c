// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/mman.h>

#include "data/format.h"
#include "symbols/elf_write.h"
#include "symbols/files.h"
#include "symbols/kallsyms.h"
#include "symbols/kernel.h"
#include "symbols/local.h"
#include "util/message.h"

/* No kernel's text is this long. */
#define LONGEST_TEXT	(128 << 20)

struct module {
	u64 serial, start, size;
	struct perfnet_build_id id;
	char *path;
	bool gone;
};

static void free_module(void *data)
{
	g_free(((struct module *)data)->path);
	g_free(data);
}

/* A cache that cannot be written costs names, which is no reason to lose a recording. */
static bool warn_no_symbols(struct kernel *kernel, GError *trouble, const char *what,
			    GError **error)
{
	if (link_failure(kernel->target->link) || trouble->code == EPROTO)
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
	kernel->ref_symbol = g_strdup(kallsyms_ref_symbol(target->machine));
	kernel->ref_address = target->text;
	ksymbols_init(&kernel->ksymbols, target);

	if (!notes || !perfnet_notes_build_id(notes->data, notes->len, 4, &kernel->id))
		kernel->id = id_derive("boot", target->boot_id, PERFNET_ID_SIZE, 0);
	if (!fetching)
		return kernel;

	kernel->id = id_derive("kallsyms", kernel->id.bytes, kernel->id.size, target->text);
	if (kallsyms_fetch(target, &kernel->id, &kernel->text_size, &trouble))
		return kernel;

	kernel->trouble = g_strdup(trouble->message);
	kernel->ksymbols.can_ask = false;
	if (warn_no_symbols(kernel, trouble, "the kernel", error))
		return kernel;
	kernel_free(kernel);
	return NULL;
}

bool kernel_hide_host_symbols(struct kernel *kernel, GError **error)
{
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GArray) symbols = NULL;

	if (kernel->fetching || local_kernel_has(&kernel->id))
		return true;

	if (kernel->target->caps & PERFNET_CAP_NAMES) {
		symbols = ksymbols_ask(kernel->target, PERFNET_KSYMBOL, 0, &reply, error);
		if (!symbols)
			return false;
	}
	if (symbols && symbols->len && g_array_index(symbols, struct symbol, 0).start) {
		g_free(kernel->ref_symbol);
		kernel->ref_symbol = g_strndup(g_array_index(symbols, struct symbol, 0).name, 64);
		kernel->ref_address = g_array_index(symbols, struct symbol, 0).start;
	} else if (kernel->target->text) {
		message_warn("give perf --vmlinux for this file, or perf 7 names its kernel samples after this machine's kernel");
	}
	return true;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;

	g_hash_table_unref(kernel->modules);
	g_hash_table_unref(kernel->names);
	ksymbols_clear(&kernel->ksymbols);
	g_free(kernel->ref_symbol);
	g_free(kernel->trouble);
	g_free(kernel);
}

bool kernel_is_stale(const struct kernel *kernel)
{
	return kernel->epoch != link_state(kernel->target->link)->modules ||
	       ksymbols_are_pending(&kernel->ksymbols);
}

static bool fetch_module(struct kernel *kernel, const struct module *module, const char *name,
			 GError **error)
{
	g_autoptr(GByteArray) reply = NULL;
	g_autoptr(GArray) symbols = ksymbols_ask(kernel->target, PERFNET_MODULE_SYMBOLS,
						 module->serial, &reply, error);
	const struct elf_image image = { ET_REL, kernel->target->machine, .symbols = symbols };

	if (!symbols)
		return false;

	message_debug("fetched [%s] (%u bytes)", name, reply->len - 1);
	return cache_add_image(&image, &module->id, module->path, "elf", error);
}

/* perf keeps one set of symbols for each module name, so another build needs another name. */
static char *module_path(struct kernel *kernel, const char *name, const struct perfnet_build_id *id)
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
	module->path = module_path(kernel, name, &module->id);
	g_hash_table_insert(kernel->modules, &module->serial, module);
	ksymbols_add_module(&kernel->ksymbols, module->start, module->size);

	if (!kernel->fetching || cache_has(&module->id, "elf") ||
	    fetch_module(kernel, module, name, &trouble) ||
	    warn_no_symbols(kernel, trouble, name, error))
		return module;
	return NULL;
}

static void append_map(const struct record_sink *to, const struct module *module, u64 pgoff)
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
		record_append(to->out, to->sample_type, &map, sizeof(map), module->path,
			      &to->trailer);
}

static bool list_modules(struct kernel *kernel, GByteArray *out, u64 sample_type, u64 event_id,
			 GError **error)
{
	struct record_sink sink = { out, sample_type, { .pid = UINT32_MAX, .id = event_id } };
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_module wire;
	struct perfnet_reader in;

	kernel->epoch = link_state(kernel->target->link)->modules;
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
			sink.trailer.time = le64toh(wire.loaded);
			append_map(&sink, module, 0);
		}
		if (wire.unloaded && !module->gone) {
			module->gone = true;
			sink.trailer.time = le64toh(wire.unloaded);
			ksymbol_append_end(&sink, module->start, module->size, module->path);
		}
	}
	return true;
}

bool kernel_update(struct kernel *kernel, GByteArray *out, u64 sample_type, u64 event_id,
		   GError **error)
{
	bool ok = (kernel->is_listed &&
		   kernel->epoch == link_state(kernel->target->link)->modules) ||
		  list_modules(kernel, out, sample_type, event_id, error);

	kernel->is_listed = true;
	return ksymbols_resolve(&kernel->ksymbols, out, sample_type, event_id, ok ? error : NULL) &&
	       ok;
}

bool kernel_find_module(const struct kernel *kernel, const char *name, struct perfnet_build_id *id,
			u64 *start)
{
	g_autofree char *prefix = g_strconcat("/perfnet/", name, NULL);
	const struct module *module;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, kernel->modules);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&module)) {
		if (!module->gone && g_str_has_prefix(module->path, prefix) &&
		    strchr("~.", module->path[strlen(prefix)])) {
			*id = module->id;
			*start = module->start;
			return true;
		}
	}
	return false;
}

/* Some commands, such as perf 6.1's sched timehist, know only MMAP, and take the header's id. */
static void append_plain_map(const struct record_sink *to, const struct module *core, u64 pgoff)
{
	const struct {
		struct perf_event_header header;
		u32 pid, tid;
		u64 start, len, pgoff;
	} map = {
		{ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0 }, UINT32_MAX, 0,
		core->start, core->size, pgoff,
	};

	record_append(to->out, to->sample_type, &map, sizeof(map), core->path, &to->trailer);
}

/* perf 7 falls back on the host's own kallsyms, so no sample may land in the kernel's map. */
static void append_nameless(const struct record_sink *sink, struct module text)
{
	const struct module decoy = {
		.start = text.start ? text.start - 1 : 0,
		.size = 1,
		.id = text.id,
		.path = (char *)KERNEL_NAME "no_such_symbol",
	};

	append_map(sink, &decoy, 1);
	text.id = id_derive("unknown", NULL, 0, 0);
	text.path = (char *)"/perfnet/kernel.ko";
	if (text.start)
		append_map(sink, &text, 0);
}

void kernel_append_maps(const struct kernel *kernel, GByteArray *out, u64 sample_type,
			u64 event_id, bool has_header)
{
	g_autofree char *name = g_strconcat(KERNEL_NAME, kernel->ref_symbol, NULL);
	struct record_sink sink = { out, sample_type, { .pid = UINT32_MAX, .id = event_id } };
	struct module core = {
		.start = kernel->target->text,
		.size = kernel->text_size ?: LONGEST_TEXT,
		.id = kernel->id,
		.path = name,
	};
	g_autoptr(GByteArray) modules = g_byte_array_new();
	struct module *module;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, kernel->modules);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&module)) {
		if (module->start > core.start)
			core.size = MIN(core.size, module->start - core.start);
		if (!module->gone)
			append_map(&(struct record_sink){ modules, sample_type, sink.trailer },
				   module, 0);
	}
	if (kernel->trouble || !core.start) {
		append_nameless(&sink, core);
	} else {
		if (has_header)
			append_plain_map(&sink, &core, kernel->ref_address);
		append_map(&sink, &core, kernel->ref_address);
	}
	append(out, modules->data, modules->len);
	ksymbols_append_all(&kernel->ksymbols, &sink);
}

void kernel_summarize(struct kernel *kernel, u64 samples)
{
	const char *trouble = kernel->target->caps & PERFNET_CAP_NAMES ?
		"it is not listed, as seccomp filters and the init code of modules never are; load BPF as root with net.core.bpf_jit_kallsyms=1, and record with -a while probes are made" :
		"the target's perfnet is too old to look it up; update it";

	report_unnamed(kernel->trouble ? "the kernel" : "code that the kernel has generated",
		       kernel->ksymbols.unnamed, samples, kernel->trouble ?: trouble);
	kernel->ksymbols.unnamed = 0;
}

void kernel_append_module_ids(const struct kernel *kernel, GByteArray *out)
{
	struct module *module;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, kernel->modules);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&module))
		append_build_id(out, &module->id, module->path, true);
}
