// SPDX-License-Identifier: GPL-2.0
#include "unwind/arm_flow.h"
#include "unwind/bare_code.h"
#include "unwind/build.h"
#include "unwind/cfi.h"
#include "unwind/exidx.h"
#include "unwind/go.h"
#include "unwind/sigreturn.h"

/* .eh_frame is about a tenth of the code that it covers. */
#define LEAST_CFI_SHARE		100

enum { EH_FRAME, DEBUG_FRAME, DEBUG_FILE, NR_SOURCES };

struct builder {
	struct rows rows;
	Dwarf_CFI *sources[NR_SOURCES];		/* each may be NULL */
	struct arm_flow *flow;			/* these two are NULL except on ARM */
	struct exidx *exidx;
	GArray *go;
	guint next_go;
	u64 done;				/* an offset in the file */
	const gint *give_up;
};

static int abi_of(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return -1;
	if (header.e_machine == EM_X86_64)
		return PERFNET_ABI_X86_64;
	if (header.e_machine == EM_386)
		return PERFNET_ABI_I386;
	if (header.e_machine == EM_ARM)
		return PERFNET_ABI_ARM;
	if (header.e_machine == EM_RISCV && gelf_getclass(elf) == ELFCLASS64)
		return PERFNET_ABI_RISCV64;
	return header.e_machine == EM_AARCH64 ? PERFNET_ABI_ARM64 : -1;
}

static u64 section_size(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return elf_section_named(elf, name, &header) ? header.sh_size : 0;
}

bool table_needs_debug_file(const char *program)
{
	auto_elf file = elf_open(program);

	return section_size(file.elf, ".eh_frame") + section_size(file.elf, ".debug_frame") <
	       section_size(file.elf, ".text") / LEAST_CFI_SHARE &&
	       !section_size(file.elf, ".go.buildinfo");
}

/* libdw would unpack every compressed section, so it is asked only if it has something to find. */
static Dwarf *open_dwarf(Elf *elf)
{
	if (!section_size(elf, ".debug_frame") && !section_size(elf, ".zdebug_frame"))
		return NULL;
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/* The Go function that starts at @address, or NULL. Addresses must not go down. */
static const struct go_function *go_function_at(struct builder *builder, u64 address)
{
	for (; builder->next_go < builder->go->len; builder->next_go++) {
		const struct go_function *function = &g_array_index(builder->go, struct go_function,
								    builder->next_go);

		if (function->start >= address)
			return function->start == address ? function : NULL;
	}
	return NULL;
}

/* In a system call ip is past the instruction, which in a signal's trampoline is the last. */
static void end_code(struct rows *rows, u64 limit)
{
	rows_add(rows, limit + 1, rule_of_kind(PERFNET_RULE_UNKNOWN));
}

/* libdw cannot say where its next entry starts, so each address of bare code is tried. */
static void add_code(struct builder *builder, u64 start, const u8 *code, u64 len)
{
	struct rows *rows = &builder->rows;
	u64 at = start, bare = start, limit = start + len;

	while (at < limit && !g_atomic_int_get(builder->give_up)) {
		const struct go_function *function = go_function_at(builder, at);
		u64 end = function ? at + MIN(function->size, limit - at) : at;
		struct perfnet_unwind_rule rule = {};

		for (int i = 0; end == at && i < NR_SOURCES; i++)
			end = cfi_rule_at(rows, builder->sources[i], at, &rule);
		if (end == at && builder->flow)
			end = arm_flow_rule_at(builder->flow, at, &rule);
		if (end == at && builder->exidx && exidx_rule_at(builder->exidx, at, &rule))
			end = at + rows_quantum(rows);
		if (end == at) {
			at += MIN(rows_quantum(rows), limit - at);
			continue;
		}

		bare_code_add(rows, bare, code + (bare - start), at - bare);
		if (function)
			go_add(rows, function, end);
		else
			rows_add(rows, at, rule);
		at = MIN(end, limit);
		bare = at;
	}
	bare_code_add(rows, bare, code + (bare - start), at - bare);
	end_code(rows, limit);
}

/* Pieces must come in the file's order, so that no byte of it is worked on twice. */
static void add_piece(struct builder *builder, Elf *elf, u64 address, u64 offset, u64 len)
{
	size_t size;
	const u8 *file = (const u8 *)elf_rawfile(elf, &size);

	if (!file || offset < builder->done || offset > size || len > size - offset ||
	    address > INT64_MAX)
		return;
	builder->rows.bias = address - offset;
	builder->done = offset + len;
	for (file += offset; len; len -= size) {
		struct perfnet_unwind_rule rule;
		size_t before = sigreturn_find(&builder->rows, file, len, &size, &rule);

		add_code(builder, address, file, before);
		if (before == len)
			break;

		/* A handler's return address is looked up as that of a call: one byte lower. */
		rows_add(&builder->rows, address + before - !!(offset + before), rule);
		size += before;
		address += size;
		file += size;
		end_code(&builder->rows, address);
	}
}

/* A segment may hold data too, so segments serve only for a file with no sections. */
static void add_pieces(struct builder *builder, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Phdr segment;

	while ((section = elf_next_section(elf, section, &header))) {
		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			add_piece(builder, elf, header.sh_addr, header.sh_offset, header.sh_size);
	}
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_piece(builder, elf, segment.p_vaddr, segment.p_offset,
				  segment.p_filesz);
	}
}

GBytes *table_build(const char *program, const char *debug, const gint *give_up)
{
	auto_elf file = elf_open(program), debug_file = elf_open(debug);
	struct builder builder = { .give_up = give_up };
	int abi = abi_of(file.elf);
	g_autoptr(GBytes) table = NULL;
	Dwarf *own, *other;

	rows_init(&builder.rows, MAX(abi, 0));
	if (abi < 0)
		return rows_finish(&builder.rows);

	builder.go = go_functions(file.elf);
	own = builder.go->len ? NULL : open_dwarf(file.elf);
	other = open_dwarf(debug_file.elf);
	builder.sources[EH_FRAME] = dwarf_getcfi_elf(file.elf);
	builder.sources[DEBUG_FRAME] = dwarf_getcfi(own);
	builder.sources[DEBUG_FILE] = dwarf_getcfi(other);
	if (abi == PERFNET_ABI_ARM && !builder.go->len) {
		builder.flow = arm_flow_new(file.elf, debug_file.elf, give_up);
		builder.exidx = exidx_new(file.elf);
	}
	add_pieces(&builder, file.elf);
	arm_flow_free(builder.flow);
	exidx_free(builder.exidx);

	dwarf_cfi_end(builder.sources[EH_FRAME]);
	dwarf_end(own);
	dwarf_end(other);
	g_array_unref(builder.go);
	table = rows_finish(&builder.rows);
	return g_atomic_int_get(give_up) ? NULL : g_steal_pointer(&table);
}
