// SPDX-License-Identifier: GPL-2.0
#include "names/code.h"
#include "names/jit_names.h"
#include "symbols/runtime.h"
#include "symbols/symtab.h"

void codes_init(struct codes *codes, struct files *files)
{
	*codes = (struct codes) { files, g_hash_table_new(id_hash, id_equal) };
}

static gboolean free_code(void *id G_GNUC_UNUSED, void *value, void *codes)
{
	struct code *code = value;

	symtab_free(code->symtab);
	jit_names_free(code->jit);
	file_put(((struct codes *)codes)->files, code->runtime);
	g_clear_pointer(&code->only, g_ref_string_release);
	g_ref_string_release(code->name);
	g_free(code->path);
	g_free(code);
	return true;
}

void codes_clear(struct codes *codes)
{
	g_hash_table_foreach_remove(codes->by_id, free_code, codes);
	g_hash_table_unref(codes->by_id);
}

static gboolean free_if_unused(void *id, void *value, void *codes)
{
	struct code *code = value;

	if (!code->is_used && !code->refs)
		return free_code(id, code, codes);
	code->is_used = false;

	/* A later process may bring the file after all. */
	if (code_is_missing(code))
		g_clear_pointer(&code->symtab, symtab_free);
	return false;
}

void codes_sweep(struct codes *codes)
{
	g_hash_table_foreach_remove(codes->by_id, free_if_unused, codes);
}

/* The paths under /perfnet/ are those that a recording makes up. */
static char *short_name(const char *path, bool is_kernel)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	if (is_kernel && g_str_has_suffix(base, ".ko"))
		return g_strdup_printf("[%.*s]", (int)strcspn(base, "~."), base);
	if (is_kernel)
		return g_strdup("[kernel]");
	return g_strdup(g_str_has_prefix(path, "/perfnet/") ? "[JIT]" : base);
}

static struct code *codes_get(struct codes *codes, const struct perfnet_build_id *id,
			      const char *path, bool is_kernel)
{
	struct code *code = g_hash_table_lookup(codes->by_id, id);

	if (!code) {
		g_autofree char *name = short_name(path, is_kernel);

		code = g_new0(struct code, 1);
		code->id = *id;
		code->path = g_strdup(path);
		code->name = symtab_intern(name);
		code->is_kernel = is_kernel;
		g_hash_table_insert(codes->by_id, &code->id, code);
	}
	code->is_used = true;
	return code;
}

struct code *codes_of_file(struct codes *codes, struct file *file)
{
	struct code *code = codes_get(codes, &file->id, file->name, false);

	if (file->kind == FILE_JIT && !code->runtime) {
		code->runtime = file_get(file);
		code->jit = jit_names_new();
	}
	return code;
}

struct code *codes_of_kernel(struct codes *codes, const struct perfnet_build_id *id,
			     const char *path)
{
	return codes_get(codes, id, g_str_has_prefix(path, KERNEL_NAME) ? KERNEL_NAME : path, true);
}

struct code *codes_of_ksymbol(struct codes *codes, const char *function)
{
	const struct perfnet_build_id id = id_derive("ksymbol", function, strlen(function), 0);
	struct code *code = codes_get(codes, &id, function, true);

	code->only = code->only ?: symtab_intern(function);
	return code;
}

bool code_refresh(struct codes *codes, struct code *code, GError **error)
{
	bool ok = files_fetch_again(codes->files, code->runtime, error);

	jit_names_update(code->jit, code->runtime, &codes->files->clocks);
	return ok;
}

GRefString *code_function(struct code *code, u64 offset, u64 time)
{
	if (code->only)
		return code->only;
	if (code->jit)
		return jit_names_function(code->jit, code->runtime, offset, time);

	code->symtab = code->symtab ?: symtab_load(&code->id, code->path);
	return symtab_function(code->symtab, offset);
}

bool code_is_missing(const struct code *code)
{
	return code->symtab && !symtab_has_file(code->symtab);
}
