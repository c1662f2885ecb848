/* SPDX-License-Identifier: GPL-2.0 */
/* The programs and libraries that a measurement will meet, as files on the target. */
#ifndef PERFNET_MEASURE_PROGRAMS_H
#define PERFNET_MEASURE_PROGRAMS_H

#include "measure/remote_elf.h"

typedef void program_fn(void *data, const char *path, struct remote_elf *elf);

/* A search visits each file once, whatever paths lead to it. */
struct program_search {
	struct target *target;
	program_fn *visit;
	void *data;
	GHashTable *seen;	/* paths, names of libraries and inodes */
	GError *failure;
};

struct program_search programs_begin(struct target *target, program_fn *visit, void *data);

/* The programs that the words of @argv name, and the libraries that those are linked to. */
void programs_of_command(struct program_search *search, char **argv);

/* What the processes of @ids have mapped, or if that is empty, all processes. */
void programs_running(struct program_search *search, const GArray *ids);

/* Fails only if the link has, or if the host may not read files. */
bool programs_end(struct program_search *search, GError **error);

#endif
