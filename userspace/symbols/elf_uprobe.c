// SPDX-License-Identifier: GPL-2.0
/* Finds where to put uprobes for a function, from its name as people write it. */
#include <libiberty/demangle.h>

#include "symbols/elf_code.h"
#include "util/machine.h"

/* This bit marks an old version of a symbol, which only programs linked long ago call. */
#define VERSION_IS_OLD	0x8000

struct search {
	char *wanted;		/* without blanks */
	GArray *addresses;
	bool is_ifunc;
};

/* Removes blanks and ABI tags, which people leave out. */
static char *normalize_name(const char *name)
{
	GString *out = g_string_new(NULL);

	for (; *name; name++) {
		if (g_str_has_prefix(name, "[abi:") && strchr(name, ']'))
			name = strchr(name, ']');
		else if (*name != ' ')
			g_string_append_c(out, *name);
	}
	return g_string_free(out, false);
}

/*
 * Returns the length of the function's name in a symbol. A clone such as f.isra.0 is called in
 * place of f, so it counts as f. A split-off piece such as f.cold is not, and gives 0.
 */
static size_t length_as_entry(const char *name)
{
	const char *copy = strstr(name, ".constprop.") ?: strstr(name, ".isra.") ?:
			   strstr(name, ".lto_priv.") ?: strstr(name, ".llvm.");

	if (strstr(name, ".cold") || strstr(name, ".part."))
		return 0;
	return copy ? strcspn(name, ".") : strlen(name);
}

static bool symbol_matches(const struct search *search, const char *symbol)
{
	g_autofree char *entry = g_strndup(symbol, length_as_entry(symbol));
	int detail = strchr(search->wanted, '(') ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0;
	g_autofree char *demangled = NULL;
	g_autofree char *name = NULL;
	const char *rest;

	/* An empty name would match each split-off piece. */
	if (!*search->wanted)
		return false;
	if (!strcmp(symbol, search->wanted) || !strcmp(entry, search->wanted))
		return true;

	demangled = *entry == '_' ? cplus_demangle(entry, DMGL_AUTO | detail) : NULL;
	name = demangled ? normalize_name(demangled) : NULL;
	if (!name || !g_str_has_prefix(name, search->wanted))
		return false;

	/* A template's name stands for all its instances, but not for a class's methods. */
	rest = name + strlen(search->wanted);
	return !*rest || !strcmp(rest, "const") ||
	       (*rest == '<' && g_str_has_suffix(rest, ">") && !strstr(rest, ">::"));
}

static Elf_Data *section_data(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_next_section(elf, section, header)) && header->sh_type != type)
		;
	return elf_getdata(section, NULL);
}

static void add_once(GArray *values, u64 value)
{
	for (guint i = 0; i < values->len; i++) {
		if (g_array_index(values, u64, i) == value)
			return;
	}
	g_array_append_val(values, value);
}

static void search_table(struct search *search, Elf *elf, GElf_Word table)
{
	GElf_Shdr header = {};
	Elf_Data *versions = table == SHT_DYNSYM ? section_data(elf, SHT_GNU_versym, &header) :
						   NULL;
	Elf_Data *symbols = section_data(elf, table, &header);
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (!name || !elf_is_function(&symbol) || !symbol_matches(search, name) ||
		    (gelf_getversym(versions, i, &version) && version & VERSION_IS_OLD))
			continue;
		search->is_ifunc |= GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
		add_once(search->addresses, symbol.st_value);
	}
}

bool elf_offset_of(Elf *elf, u64 address, u64 *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

GArray *elf_function_offsets(const char *program, const char *names, const char *function,
			     GError **error)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(u64));
	g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(u64));
	g_autofree char *wanted = normalize_name(function);
	struct search search = { wanted, addresses, false };
	auto_elf code = elf_open(program);
	auto_elf table = elf_open(names);
	u64 offset;

	/* Only .dynsym tells a function's current version, but it may lack an overload. */
	search_table(&search, code.elf, SHT_DYNSYM);
	if (!addresses->len || strstr(function, "::"))
		search_table(&search, table.elf, SHT_SYMTAB);
	for (guint i = 0; i < addresses->len; i++)
		if (elf_offset_of(code.elf, g_array_index(addresses, u64, i), &offset))
			add_once(offsets, offset);

	if (search.is_ifunc)
		fail(error, ERROR_USAGE,
		     "'%s' only chooses among versions for each CPU; name one of those", function);
	else if (!offsets->len)
		fail(error, ERROR_USAGE, "it has no function '%s'; if it is stripped, give --symfs",
		     function);
	else
		return g_steal_pointer(&offsets);
	return NULL;
}

static bool is_in_arm_function(Elf *elf, u64 address)
{
	struct symbol_iter at = { .elf = elf };

	while (elf_next_code_symbol(&at)) {
		if (elf_is_function(&at.symbol) && address - at.symbol.st_value < at.symbol.st_size)
			return !at.is_thumb && !(address % 4);
	}
	return false;
}

/* ARM's kernel takes all code for ARM instructions, so in Thumb code its probe would be a bug. */
bool elf_may_probe(const char *program, const char *names, u64 offset, const char *machine,
		   GError **error)
{
	auto_elf code = elf_open(program), table = elf_open(names);
	g_autoptr(GArray) segments = elf_segments(code.elf);
	u64 address = elf_address_of(segments, offset);

	if (elf_machine(code.elf) != EM_ARM)
		return true;
	if (!machine_is(machine, "arm"))
		return fail(error, EOPNOTSUPP,
			    "a 64-bit kernel cannot probe a 32-bit ARM program; use markers");
	return is_in_arm_function(table.elf, address) || is_in_arm_function(code.elf, address) ||
	       fail(error, EOPNOTSUPP,
		    "the kernel cannot probe Thumb code, and no symbol shows that this is other code; build it with -marm, or use markers");
}
