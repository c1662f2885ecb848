// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "symbols/cache.h"
#include "symbols/elf_write.h"
#include "symbols/kallsyms.h"
#include "util/message.h"

#define LONGEST_KALLSYMS	(256 << 20)

/* The list ends with this name, since Hotspot gives the last name to every higher address. */
#define END_NAME		"[unknown]"

/* The last function gets this size if nothing marks its end. */
#define GUESSED_SIZE		4096

/* On x86 _text and _stext are one address, and readers know _text best. */
const char *kallsyms_ref_symbol(const char *machine)
{
	return strcmp(machine, "x86_64") ? "_stext" : "_text";
}

static bool ends_text(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "__start_rodata");
}

static void add_line(GString *lines, u64 address, const char *name)
{
	g_string_append_printf(lines, "%016" PRIx64 " T %s\n", address, name);
}

/* Advances *@next, to 0 at the end of the text. *@end becomes the end of the last symbol. */
static bool fetch_piece(struct target *target, u64 *next, u64 *end, GString *lines, GError **error)
{
	const struct perfnet_value from = { htole64(*next) };
	g_autoptr(GByteArray) reply = link_call(target->link, PERFNET_KALLSYMS, &from, sizeof(from),
						error);
	g_autoptr(GArray) symbols = NULL;
	struct perfnet_reader in;

	if (!reply)
		return false;

	append(reply, "", 1);
	in = reader_of(reply);
	*next = perfnet_get_le64(&in);
	if (!in.left || (*next && *next <= le64toh(from.value)))
		return fail(error, EPROTO,
			    "the target broke the protocol: its symbols do not advance");

	symbols = symbols_parse((char *)in.next);
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (ends_text(symbol->name)) {
			*end = symbol->start;
			*next = 0;
			break;
		}
		add_line(lines, symbol->start, symbol->name);
		*end = symbol->start + symbol->size;
	}
	if (!*next)
		add_line(lines, *end, END_NAME);
	return true;
}

static bool download_kallsyms(struct target *target, const struct perfnet_build_id *id,
			      GError **error)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	u64 next = target->text, end = next, total = 0;
	auto_cache_temp temp = CACHE_TEMP_INIT;

	if (!cache_temp_open(&temp, error))
		return false;

	add_line(lines, next, kallsyms_ref_symbol(target->machine));

	/* A target that cannot tell where its text starts says why when it is asked. */
	do {
		message_status("fetching the kernel's symbols: %.1f MB", (double)total / 1e6);
		if (!fetch_piece(target, &next, &end, lines, error) ||
		    !cache_temp_write(&temp, lines->str, lines->len, error))
			return false;
		total += lines->len;
		if (total > LONGEST_KALLSYMS)
			return fail(error, EFBIG,
				    "the kernel's symbols are above the limit of 256 MiB");
		g_string_truncate(lines, 0);
	} while (next);
	message_debug("fetched " KERNEL_NAME " (%" PRIu64 " bytes)", total);
	return cache_commit(&temp, id, KERNEL_NAME, "kallsyms", error);
}

/* Each symbol extends to the next. Returns NULL for perf's own copy, which has other types too. */
static GArray *parse_kallsyms(char *text)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct symbol));
	struct symbol *last = NULL;

	while (text && *text) {
		struct symbol symbol = { .size = GUESSED_SIZE };

		symbol.start = g_ascii_strtoull(strsep(&text, "\n"), &symbol.name, 16);
		if (!g_str_has_prefix(symbol.name, " T "))
			return NULL;
		symbol.name += strlen(" T ");
		if (last)
			last->size = symbol.start > last->start ? symbol.start - last->start : 0;
		if (!strcmp(symbol.name, END_NAME))
			break;
		g_array_append_val(symbols, symbol);
		last = &g_array_index(symbols, struct symbol, symbols->len - 1);
	}
	return last ? g_steal_pointer(&symbols) : NULL;
}

bool kallsyms_add_elf(const struct perfnet_build_id *id, const char *machine, GError **error)
{
	g_autofree char *path = cache_find(id, "kallsyms");
	struct elf_image image = { .type = ET_EXEC };
	g_autoptr(GArray) symbols = NULL;
	g_autofree char *text = NULL;
	const struct symbol *first;

	if (!path || cache_has(id, "elf"))
		return true;
	if (!g_file_get_contents(path, &text, NULL, error))
		return false;

	symbols = parse_kallsyms(text);
	if (!symbols)
		return true;

	first = &g_array_index(symbols, struct symbol, 0);
	if (!machine)
		machine = strcmp(first->name, kallsyms_ref_symbol("x86_64")) ? "aarch64" : "x86_64";
	image.machine = machine;
	image.symbols = symbols;
	image.address = first->start;
	return cache_add_image(&image, id, KERNEL_NAME, "elf", error);
}

bool kallsyms_fetch(struct target *target, const struct perfnet_build_id *id, u64 *text_size,
		    GError **error)
{
	g_autofree char *path = NULL;
	auto_elf file = { -1, NULL };
	GElf_Shdr text;

	if ((!cache_has(id, "kallsyms") && !download_kallsyms(target, id, error)) ||
	    !kallsyms_add_elf(id, target->machine, error))
		return false;

	path = cache_find(id, "elf");
	file = elf_open(path);
	if (!elf_section_named(file.elf, ".text", &text) || !text.sh_size)
		return fail(error, ENODATA, "the target lists no function of its kernel");
	*text_size = text.sh_size;
	return true;
}
