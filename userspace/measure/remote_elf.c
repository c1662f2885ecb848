// SPDX-License-Identifier: GPL-2.0
/* libelf reads a section when it is first asked for, so each is fetched just before that. */
#include <sys/mman.h>

#include "measure/remote_elf.h"

#define FIRST_PIECE	4096
#define LARGEST_PIECE	(32 << 20)

static bool fetch(struct remote_elf *remote, u64 offset, u64 len, GError **error)
{
	u64 end = offset + len;

	if (offset > remote->size || len > MIN(remote->size - offset, LARGEST_PIECE))
		return fail(error, ENOEXEC, "it is damaged");

	while (offset < end) {
		const struct perfnet_read read = {
			.handle = htole64(remote->handle),
			.offset = htole64(offset),
			.len = htole32(MIN(end - offset, PERFNET_MAX_READ)),
		};
		g_autoptr(GByteArray) bytes = link_call(remote->target->link, PERFNET_READ, &read,
							sizeof(read), error);

		if (!bytes)
			return false;
		if (!bytes->len)
			return fail(error, EIO, "it shrank while it was read");
		if (!pwrite_all(remote->file.fd, bytes->data, bytes->len, offset))
			return fail_errno(error, "cannot keep a part of it");
		offset += bytes->len;
	}
	return true;
}

static bool reread(struct remote_elf *remote, GElf_Ehdr *header, GError **error)
{
	elf_end(remote->file.elf);
	elf_version(EV_CURRENT);
	remote->file.elf = elf_begin(remote->file.fd, ELF_C_READ, NULL);
	return gelf_getehdr(remote->file.elf, header) || fail(error, ENOEXEC, "it is no ELF file");
}

static bool fetch_headers(struct remote_elf *remote, GError **error)
{
	GElf_Ehdr header;
	GElf_Shdr names;

	if (!fetch(remote, 0, MIN(remote->size, FIRST_PIECE), error) ||
	    !reread(remote, &header, error) ||
	    !fetch(remote, header.e_phoff, (u64)header.e_phnum * header.e_phentsize, error) ||
	    !fetch(remote, header.e_shoff, (u64)header.e_shnum * header.e_shentsize, error) ||
	    !reread(remote, &header, error))
		return false;
	return !gelf_getshdr(elf_getscn(remote->file.elf, header.e_shstrndx), &names) ||
	       fetch(remote, names.sh_offset, names.sh_size, error);
}

bool remote_elf_open(struct remote_elf *remote, struct target *target, const char *path,
		     GError **error)
{
	const struct perfnet_hold hold = { .kind = htole32(PERFNET_HOLD_PROBED) };
	g_autoptr(GByteArray) request = g_byte_array_new();
	struct {
		struct perfnet_held held;
		struct perfnet_inode inode;
	} reply;

	*remote = (struct remote_elf) { .target = target, .file.fd = -1 };
	append(request, &hold, sizeof(hold));
	append_text(request, path);
	if (!link_ask(target->link, PERFNET_HOLD, request->data, request->len, &reply,
		      sizeof(reply), error))
		return false;

	remote->handle = le64toh(reply.held.handle);
	remote->device = le64toh(reply.inode.device);
	remote->inode = le64toh(reply.inode.number);
	remote->size = MIN(le64toh(reply.held.size), PERFNET_MAX_FILE);
	remote->id.size = MIN(reply.held.build_id_size, sizeof(remote->id.bytes));
	memcpy(remote->id.bytes, reply.held.build_id, remote->id.size);

	remote->file.fd = memfd_create("elf", MFD_CLOEXEC);
	if (remote->file.fd < 0 || ftruncate(remote->file.fd, (off_t)remote->size))
		return fail_errno(error, "cannot keep a part of it");
	return fetch_headers(remote, error);
}

void remote_elf_close(struct remote_elf *remote)
{
	const struct perfnet_value handle = { htole64(remote->handle) };

	elf_close(&remote->file);
	if (remote->handle)
		link_ask(remote->target->link, PERFNET_RELEASE, &handle, sizeof(handle), NULL, 0,
			 NULL);
}

Elf_Data *remote_elf_section(struct remote_elf *remote, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(remote->file.elf, name, &header);

	if (!section || header.sh_type == SHT_NOBITS ||
	    !fetch(remote, header.sh_offset, header.sh_size, NULL))
		return NULL;
	return elf_getdata(section, NULL);
}
