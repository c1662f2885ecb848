/* SPDX-License-Identifier: GPL-2.0 */
/* Whatever has functions: a file, the kernel, a module, or a process's generated code. */
#ifndef PERFNET_NAMES_CODE_H
#define PERFNET_NAMES_CODE_H

#include "symbols/files.h"

struct code {
	struct perfnet_build_id id;
	char *path;		/* as in the maps */
	GRefString *name;	/* short, and escaped */
	bool is_kernel;

	/* The rest is private. */
	unsigned int refs;
	bool is_used;		/* since the last sweep */
	struct symtab *symtab;	/* NULL until a name is asked for */
	GRefString *only;	/* set if it is all one function */
	struct file *runtime;	/* a reference, for the FILE_JIT of a live target */
	struct jit_names *jit;
};

struct codes {
	struct files *files;
	GHashTable *by_id;
};

void codes_init(struct codes *codes, struct files *files);
void codes_clear(struct codes *codes);

/* These stay valid up to the second sweep from now, or for as long as they have references. */
struct code *codes_of_file(struct codes *codes, struct file *file);
struct code *codes_of_kernel(struct codes *codes, const struct perfnet_build_id *id,
			     const char *path);
struct code *codes_of_ksymbol(struct codes *codes, const char *function);

/* Frees what has not been used since the last sweep, and has no reference. */
void codes_sweep(struct codes *codes);

/* Asks a live target what its runtime has added. False only if the link fails. */
bool code_refresh(struct codes *codes, struct code *code, GError **error);

/* NULL if there is no name. Calls for generated code must come in time order. */
GRefString *code_function(struct code *code, u64 offset, u64 time);

/* Whether names have been asked for, and the host does not have the file. */
bool code_is_missing(const struct code *code);

#endif
