// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include "symbols/elf.h"
#include "symbols/fingerprint.h"

/* Larger tables are not read: no change to so large a program leaves every size as it was. */
#define LARGEST_SYMTAB	(1 << 20)
#define LARGEST_DYNSYM	(8 << 10)

#define CODE_SAMPLE	4096
#define LARGEST_LINK	264
#define JOBS_AT_ONCE	32

/* FNV-1a is enough, since nobody gains by forging a digest of their own program. */
static u64 fnv_hash(u64 digest, const void *bytes, size_t len)
{
	const u8 *byte = bytes;

	for (digest ^= 0xcbf29ce484222325; len--; byte++)
		digest = (digest ^ *byte) * 0x100000001b3;
	return digest;
}

static bool holds_code(const GElf_Shdr *header)
{
	return header->sh_flags & SHF_ALLOC && header->sh_flags & SHF_EXECINSTR;
}

/* Picks a page around the entry, where linkers put the program's own code, or else the first. */
static size_t code_sample(Elf *elf, u64 *offset)
{
	GElf_Shdr header, text = {};
	Elf_Scn *section = NULL;
	GElf_Ehdr file;
	u64 skip;

	while ((section = elf_next_section(elf, section, &header))) {
		if (holds_code(&header) && header.sh_size > text.sh_size)
			text = header;
	}
	if (text.sh_type != SHT_PROGBITS || !gelf_getehdr(elf, &file))
		return 0;

	skip = file.e_entry - text.sh_addr - CODE_SAMPLE / 4;
	if (skip >= text.sh_size)
		skip = 0;
	*offset = text.sh_offset + skip;
	return MIN(text.sh_size - skip, CODE_SAMPLE);
}

static bool is_small_table(Elf *elf, const GElf_Shdr *table, GElf_Shdr *strings)
{
	u64 limit = table->sh_type == SHT_SYMTAB ? LARGEST_SYMTAB : LARGEST_DYNSYM;

	return (table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM) &&
	       !(table->sh_flags & SHF_COMPRESSED) &&
	       gelf_getshdr(elf_getscn(elf, table->sh_link), strings) &&
	       !(strings->sh_flags & SHF_COMPRESSED) && table->sh_size <= limit &&
	       strings->sh_size <= limit - table->sh_size;
}

/* The digest is a sum, since stripping some symbols can reorder the rest. */
static u64 digest_functions(Elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;
	u64 sum = 0;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);

		if (name && elf_is_function(&symbol))
			sum += fnv_hash(symbol.st_value, name, strcspn(name, "@"));
	}
	return sum;
}

static void digest_table(Elf *elf, Elf_Scn *table, const GElf_Shdr *header,
			 struct fingerprint *print)
{
	u64 digest = digest_functions(elf, table, header);

	if (header->sh_type == SHT_DYNSYM) {
		print->exports = digest;
	} else if (elf_has_function(table, STB_LOCAL)) {
		print->names = digest;
		print->has_symbols = true;
	} else {
		print->some_names = digest;
	}
}

static struct fingerprint fingerprint_elf(Elf *elf)
{
	struct fingerprint print = { .is_known = elf_kind(elf) == ELF_K_ELF };
	u64 offset = 0, tables_seen = 0;
	size_t len = code_sample(elf, &offset);
	Elf_Data *code = len ? elf_getdata_rawchunk(elf, (int64_t)offset, len, ELF_T_BYTE) : NULL;
	GElf_Shdr header, strings;
	Elf_Scn *section = NULL;

	while ((section = elf_next_section(elf, section, &header))) {
		if (holds_code(&header) && header.sh_size)
			print.layout += fnv_hash(header.sh_addr, &header.sh_size,
						 sizeof(header.sh_size));
		if (is_small_table(elf, &header, &strings) && tables_seen++ < 2)
			digest_table(elf, section, &header, &print);
		else
			print.has_symbols |= header.sh_type == SHT_SYMTAB;
	}
	if (code)
		print.code = fnv_hash(0, code->d_buf, code->d_size);
	if (print.is_known)
		dwelf_elf_gnu_debuglink(elf, &print.link);
	return print;
}

struct fingerprint fingerprint_of(const char *path)
{
	auto_elf file = elf_open(path);

	return fingerprint_elf(file.elf);
}

static bool digests_agree(u64 a, u64 b)
{
	return !a || !b || a == b;
}

bool fingerprints_agree(const struct fingerprint *a, const struct fingerprint *b)
{
	return digests_agree(a->layout, b->layout) && digests_agree(a->code, b->code) &&
	       digests_agree(a->exports, b->exports) && digests_agree(a->names, b->names) &&
	       digests_agree(a->some_names, b->some_names) && digests_agree(a->link, b->link);
}

/* A local copy of a target's file, which has only the pieces that fingerprint_elf() reads. */
struct sparse_file {
	const struct fingerprint_job *job;
	int fd;			/* -1 after any failure */
	GPtrArray *calls;	/* the requests for all files of the batch */
	guint first, end;	/* the range of ->calls that is this file's */
	u64 budget;
};

static void request_range(struct sparse_file *file, u64 offset, u64 len)
{
	if (offset > file->job->size || len > file->budget)
		return;

	len = MIN(len, file->job->size - offset);
	file->budget -= len;
	for (u64 at = 0; at < len; at += PERFNET_MAX_READ)
		g_ptr_array_add(file->calls, read_call(file->job->handle, offset + at, len - at));
}

static void request_file_header(struct sparse_file *file, Elf *elf G_GNUC_UNUSED)
{
	request_range(file, 0, sizeof(Elf64_Ehdr));
}

static void request_section_headers(struct sparse_file *file, Elf *elf)
{
	GElf_Ehdr header;

	if (gelf_getehdr(elf, &header))
		request_range(file, header.e_shoff, (u64)header.e_shnum * header.e_shentsize);
}

static void request_contents(struct sparse_file *file, Elf *elf)
{
	GElf_Shdr header, strings;
	Elf_Scn *section = NULL;
	size_t len, names = 0;
	u64 offset = 0;

	len = code_sample(elf, &offset);
	request_range(file, offset, len);
	elf_getshdrstrndx(elf, &names);
	while ((section = elf_next_section(elf, section, &header))) {
		bool may_be_link = header.sh_type == SHT_PROGBITS && !header.sh_flags &&
				   header.sh_size <= LARGEST_LINK;

		if (is_small_table(elf, &header, &strings))
			request_range(file, strings.sh_offset, strings.sh_size);
		else if (!may_be_link && elf_ndxscn(section) != names)
			continue;
		request_range(file, header.sh_offset, header.sh_size);
	}
}

static void store_replies(struct sparse_file *file)
{
	for (guint i = file->first; file->fd >= 0 && i < file->end; i++) {
		const struct call *call = file->calls->pdata[i];
		const struct perfnet_read *read = (const void *)call->request->data;

		if (call->refusal || call->reply->len != le32toh(read->len) ||
		    !pwrite_all(file->fd, call->reply->data, call->reply->len,
				le64toh(read->offset))) {
			close(file->fd);
			file->fd = -1;
		}
	}
}

static bool fetch_step(struct link *link, struct sparse_file *files, guint count,
		       void (*choose)(struct sparse_file *file, Elf *elf), GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	struct sparse_file *file;

	for (file = files; file < files + count; file++) {
		Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);

		file->calls = calls;
		file->first = calls->len;
		if (file->fd >= 0)
			choose(file, elf);
		file->end = calls->len;
		elf_end(elf);
	}
	if (!link_call_all(link, calls, error))
		return false;

	for (file = files; file < files + count; file++)
		store_replies(file);
	return true;
}

static bool fetch_batch(struct link *link, const struct fingerprint_job *jobs, guint count,
			GError **error)
{
	struct sparse_file files[JOBS_AT_ONCE];
	bool ok;

	for (guint i = 0; i < count; i++) {
		files[i] = (struct sparse_file) {
			.job = &jobs[i],
			.fd = memfd_create("pieces", MFD_CLOEXEC),
			.budget = 2 * LARGEST_SYMTAB,
		};
		if (ftruncate(files[i].fd, (off_t)MIN(jobs[i].size, PERFNET_MAX_FILE)))
			files[i].budget = 0;
	}
	ok = fetch_step(link, files, count, request_file_header, error) &&
	     fetch_step(link, files, count, request_section_headers, error) &&
	     fetch_step(link, files, count, request_contents, error);

	for (guint i = 0; i < count; i++) {
		auto_elf file = { files[i].fd, NULL };

		if (ok)
			file.elf = elf_begin(file.fd, ELF_C_READ, NULL);
		*jobs[i].result = fingerprint_elf(file.elf);
	}
	return ok;
}

bool fingerprints_fetch(struct link *link, const GArray *jobs, GError **error)
{
	elf_version(EV_CURRENT);
	for (guint i = 0; i < jobs->len; i += JOBS_AT_ONCE) {
		if (!fetch_batch(link, &g_array_index(jobs, struct fingerprint_job, i),
				 MIN(jobs->len - i, JOBS_AT_ONCE), error))
			return false;
	}
	return true;
}
