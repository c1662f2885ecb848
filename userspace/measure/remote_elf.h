/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file on the target, of which only the headers and chosen sections are fetched. */
#ifndef PERFNET_MEASURE_REMOTE_ELF_H
#define PERFNET_MEASURE_REMOTE_ELF_H

#include "symbols/elf.h"
#include "target/target.h"

struct remote_elf {
	struct target *target;
	u64 handle, size;
	u64 device, inode;
	struct perfnet_build_id id;
	struct elf_file file;	/* a sparse copy */
};

/* This needs a recording and the grant for probes. Close @remote after a failure too. */
bool remote_elf_open(struct remote_elf *remote, struct target *target, const char *path,
		     GError **error);
void remote_elf_close(struct remote_elf *remote);

#define auto_remote_elf	__attribute((cleanup(remote_elf_close))) struct remote_elf

/* NULL if there is no such section, or it cannot be fetched. */
Elf_Data *remote_elf_section(struct remote_elf *remote, const char *name);

#endif
